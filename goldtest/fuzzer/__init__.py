"""`goldtest fuzz`: from a suite to seeds, and from failed trials to golden files."""
