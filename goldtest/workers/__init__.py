"""The processes that tests run in."""
