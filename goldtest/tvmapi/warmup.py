"""Uses TVM once before workers are forked, so that none of them pays for the first use."""

from __future__ import annotations

from goldtest.tvmapi import install
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.host import host_script, relax
from goldtest.tvmapi.ir import modules, wellformed
from goldtest.tvmapi.parsing.parse import parse_definition, python_module

_WARM_UP = """\
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def kernel(A: T.Buffer((4,), "float32")):
        for i in range(4):
            with T.sblock("b"):
                v = T.axis.spatial(4, i)
                A[v] = A[v] + T.float32(1)

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        with R.dataflow():
            y = R.add(x, x)
            R.output(y)
        return y
"""
_PLAIN_WARM_UP = """\
@T.prim_func(s_tir=True)
def kernel(A: T.Buffer((4,), "float32")):
    for i in range(4):
        A[i] = A[i] + T.float32(1)
"""


def warm_up() -> None:
    """Pays for TVM's lazy imports and tables once, before workers are forked."""
    install.stated_version()  # A wrong one is reported once, and not by every test.
    # The first `isinstance(x, Object)` for each type of x asks all of Object's subclasses.
    source = host_script().respelt(_WARM_UP if relax else _PLAIN_WARM_UP)
    with python_module("<warm-up>", source) as namespace:
        mod = parse_definition(source, namespace, "<warm-up>", 1)
    mod = modules.as_module(mod)
    wellformed.ill_formed(mod)
    modules.fingerprint(mod)
    modules.print_module(mod)
    difference.equal(mod, modules.as_module(mod))
