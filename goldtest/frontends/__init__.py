"""Reads and runs the models that TVM's front ends convert. It knows nothing of TVM.

onnx and torch are optional, so each is imported by one file, and that only for a model of its kind.
"""
