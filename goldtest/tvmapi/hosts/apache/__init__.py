"""apache-tvm, which has every part."""
