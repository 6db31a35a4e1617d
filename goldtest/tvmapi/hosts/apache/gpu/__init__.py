"""Converts the kernels of TIRx: their ids, layouts, tile primitives, and `T.cuda` and `T.ptx`.

`builtins.py` has the calls that all versions spell alike, and each `ptx_*.py` those of one. They
say which operand is which. `emitter.py` makes the model's nodes of them.
"""
