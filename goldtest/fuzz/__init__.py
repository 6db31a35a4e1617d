"""`goldtest fuzz`: runs random trials on TVM, and writes those that fail as golden files."""
