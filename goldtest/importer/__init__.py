"""Turns pytest tests of TVM's passes into golden files."""
