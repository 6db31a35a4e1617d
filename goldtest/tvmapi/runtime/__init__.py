"""Building modules, and calling what is built."""
