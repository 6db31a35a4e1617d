"""Inputs, references and comparison of numbers. Nothing here knows TVM."""
