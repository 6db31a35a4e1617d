"""Names for TVM's types, for use in annotations. Importing this does not import TVM.

TVM's classes move between releases and mypy does not read them, so each name stands for `Any`.
They tell a reader which kind of object is meant, and nothing checks them.
"""

from typing import Any, TypeAlias

# --- IR ---

Node: TypeAlias = Any
"""Any object of TVM's IR: a module, function, statement, expression, type or container."""

Module: TypeAlias = Any
"""A `tvm.IRModule`."""

Function: TypeAlias = Any
"""A function of a module: a `PrimFunc`, a Relax function or an external function."""

PrimFunc: TypeAlias = Any
"""A TIR function."""

ModuleOrFunction: TypeAlias = Any
"""What TVMScript defines: a module or a lone function."""

Stmt: TypeAlias = Any
"""A TIR statement."""

Expr: TypeAlias = Any
"""A TIR or Relax expression."""

Var: TypeAlias = Any
"""A TIR or Relax variable."""

Buffer: TypeAlias = Any
"""A TIR buffer."""

RelaxType: TypeAlias = Any
"""The type of a Relax value: a tensor, tuple, shape, scalar or function."""

AccessPath: TypeAlias = Any
"""The steps from a root node to one of its parts, as structural comparison reports them."""

# --- Compiling ---

Target: TypeAlias = Any
"""A `tvm.target.Target`."""

Pass: TypeAlias = Any
"""A `tvm.transform.Pass`."""

PassInfo: TypeAlias = Any
"""The name, level and requirements of a pass."""

PassContext: TypeAlias = Any
"""A `tvm.transform.PassContext`."""

Schedule: TypeAlias = Any
"""An S-TIR `Schedule`."""

# --- Running ---

RuntimeModule: TypeAlias = Any
"""What a build makes: a `tvm.runtime.Module`, or an executable that holds one."""

Device: TypeAlias = Any
"""A `tvm.runtime.Device`."""

Tensor: TypeAlias = Any
"""A `tvm.runtime.Tensor`."""

# --- Parsing ---

Parser: TypeAlias = Any
"""TVMScript's parser, for one definition."""

SyntaxNode: TypeAlias = Any
"""A node of the parser's own copy of Python's syntax tree."""

VirtualDevice: TypeAlias = Any
"""A `tvm.ir.VDevice`: a target, a number and a memory scope."""

PackedFunction: TypeAlias = Any
"""A function of TVM's registry."""

RpcSession: TypeAlias = Any
"""A session with an RPC server or tracker."""
