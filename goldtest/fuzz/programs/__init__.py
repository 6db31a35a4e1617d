"""Writes random programs in TVMScript."""
