"""Runs random trials on TVM, and finds the cause of those that fail."""
