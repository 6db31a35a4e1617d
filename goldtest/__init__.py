"""Golden tests for Apache TVM."""
