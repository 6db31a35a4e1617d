"""`goldtest audit` on Relax modules."""

import json

PROGRAM = """\
import tvm
from tvm import relax, tirx
from tvm.script import relax as R
from goldtest.tvmapi.ir import nodes

@R.function
def opaque(x: R.Tensor((4,), "int32")):
    y = R.call_dps_packed("unknown", (x,), R.Tensor((4,), "int32"))
    return R.nn.relu(y)

@R.function
def plain(x: R.Tensor((4,), "int32")):
    return R.negative(x)

def of_kernels(name, change):
    def run(function, mod, ctx):
        return function.with_body(nodes.replace(function.body, tirx.Max, change))

    return tirx.transform.prim_func_pass(run, opt_level=0, name=name)

mod = relax.transform.LegalizeOps()(tvm.IRModule({"opaque": opaque}))
of_kernels("mirrored", lambda node: tirx.Max(node.b, node.a))(mod)
of_kernels("least", lambda node: tirx.Min(node.a, node.b))(mod)
tirx.transform.Filter(lambda function: False)(tvm.IRModule({"relu": mod["relu"]}))
wrong = {"relax.negative": lambda builder, call: builder.call_te(tvm.topi.abs, call.args[0])}
relax.transform.LegalizeOps(wrong)(tvm.IRModule({"plain": plain}))
"""


def test_a_finding_names_the_kernel_or_the_operator(run):
    run.write({"p.py": PROGRAM})
    out = run.command("audit", "-o", "found", "-j1", "--no-reduce", "--json", "a.json", "p.py")
    assert out.code == 1, out.text
    calls = json.loads((run.folder / "a.json").read_text())["calls"]
    assert [(call["name"], call["verdict"], call["function"]) for call in calls] == [
        ("relax.LegalizeOps", "not judged", "opaque"),
        ("mirrored", "tested only", "opaque"),
        ("least", "wrong", "relu"),
        ("tirx.Filter", "proved", None),
        ("relax.LegalizeOps", "wrong", "plain"),
    ]
    assert "relax.LegalizeOps changes the result of relax.negative" in out.stderr
