"""Shortcuts through TVM's parser."""
