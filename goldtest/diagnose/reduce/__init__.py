"""Shrinks a reproducer for as long as a given function says that it fails in the same way."""
