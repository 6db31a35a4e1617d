"""Looks for the cause of a failure. It knows no test file."""
