"""Spares each case the header of ONNX's text format."""

import onnx


def model(graph, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> g {graph}')
