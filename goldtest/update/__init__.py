"""Applies what the workers propose to golden files. Nothing here imports TVM."""
