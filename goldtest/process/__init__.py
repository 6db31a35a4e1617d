"""Starts child processes, talks to them and watches them. It knows nothing of tests or of TVM."""
