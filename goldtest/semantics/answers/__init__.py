"""Holds what TVM's arithmetic and type inference say against the interpreter."""
