"""Shortcuts through TVM's parser. `shortcuts` has their table, and each has a module here."""
