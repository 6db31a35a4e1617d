"""Decides what programs with affine indices do, at a cost that does not depend on their sizes."""
