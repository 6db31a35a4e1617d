"""Applies steps to modules and runs modules on inputs. It knows no test file."""
