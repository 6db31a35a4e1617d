"""Lets the header's code see the values with which a case replaces its own."""
