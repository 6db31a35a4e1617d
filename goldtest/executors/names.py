"""The name by which tests ask for goldtest's own interpreter."""

INTERPRETER = "interp"
