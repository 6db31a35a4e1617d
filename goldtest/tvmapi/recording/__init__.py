"""Records what a pytest test does with TVM, for the importer."""
