"""Shortcuts through TVM's parser."""

from goldtest.tvmapi.patches import Patches

SHORTCUTS = Patches(list)
