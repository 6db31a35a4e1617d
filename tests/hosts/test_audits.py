"""`goldtest audit` beside TileLang or apache-tvm-tirx, whichever this Python has."""

import json

import pytest

from goldtest import tvm_choice

TVM = tvm_choice.chosen()
pytestmark = pytest.mark.skipif(TVM == "apache-tvm", reason="needs TileLang or apache-tvm-tirx")

HEADERS = {
    "tilelang": "import tilelang.language as T\nfrom tilelang import tvm\n",
    "apache-tvm-tirx": "import tvm_tirx as tvm\nfrom tvm_tirx.script import tirx as T\n",
}
# A pass that edits a module's JSON.
EDIT = """
from tvm_ffi.serialization import from_json_graph_str, to_json_graph_str

@tvm.transform.module_pass(opt_level=0)
class Edit:
    def __init__(self, old, new):
        self.old, self.new = old, new

    def transform_module(self, mod, context):
        return from_json_graph_str(to_json_graph_str(mod).replace(self.old, self.new))
"""
SMALL = """
@T.prim_func
def main(A: T.Tensor((4,), "int32"), B: T.Tensor((4,), "int32")):
    for i in T.unroll(4):
        B[i] = A[i] - A[0]

mod = tvm.tirx.transform.UnrollLoop()(tvm.IRModule({"main": main}))
Edit('.Sub"', '.Add"')(mod)
"""
LOWERED = """
from tilelang import transform as tl

@T.prim_func
def main(A: T.Tensor((32,), "int32"), B: T.Tensor((30,), "int32")):
    with T.Kernel(1, threads=32):
        staged = T.alloc_shared((32,), "int32")
        tx = T.get_thread_binding()
        staged[tx] = A[tx]
        B[tx] = staged[31 - tx]

def without(name, kind, change):
    @tvm.tirx.transform.prim_func_pass(opt_level=0, name=name)
    def run(function, mod, context):
        return function.with_body(tvm.tirx.stmt_functor.ir_transform(function.body, None, change, [kind]))

    return run

target = tvm.target.Target({"kind": "cuda", "arch": "sm_80"}, "c")
mod = tl.MaterializeKernelLaunch()(tvm.tirx.transform.BindTarget(target)(tvm.IRModule({"main": main})))
mod = tl.LegalizeSafeMemoryAccess()(mod)
without("no_guards", "tirx.IfThenElse", lambda branch: branch.then_case)(mod)
mod = tl.ThreadSync("shared.dyn")(tl.FlattenBuffer()(tl.LowerOpaqueBlock()(mod)))
without("no_barriers", "tirx.Evaluate", lambda _: tvm.tirx.Evaluate(0))(mod)
"""


def verdicts(run, program):
    program = program if TVM == "tilelang" else program.replace("@T.prim_func", "@T.function")
    run.write({"p.py": HEADERS[TVM] + program})
    out = run.command("audit", "-o", "found", "-j1", "--no-reduce", "--json", "a.json", "p.py")
    assert out.code == 1, out.text
    calls = json.loads((run.folder / "a.json").read_text())["calls"]
    return {call["name"]: call["verdict"] for call in calls}


def test_a_wrong_pass_is_found_and_filed(run):
    assert verdicts(run, EDIT + SMALL) == {"tirx.UnrollLoop": "proved", "Edit": "wrong"}
    assert "# RUN: Edit(" in (run.folder / "found/edit_wrong.py").read_text()


@pytest.mark.skipif(TVM != "tilelang", reason="needs TileLang")
def test_guards_and_barriers_are_no_longer_implied_once_they_are_placed(run):
    found = verdicts(run, LOWERED)
    assert found.pop("no_guards") == found.pop("no_barriers") == "wrong"
    assert set(found.values()) == {"proved"} and "tl.ThreadSync" in found
