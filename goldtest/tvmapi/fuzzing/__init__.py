"""Random programs, schedule primitives and pipelines, in TVM's spelling."""
