"""`goldtest reduce` on ONNX models."""

import onnx

from goldtest.frontends import onnx_editing

NETWORK = '''
# RUN: confused | relax.LegalizeOps
# EXEC: llvm
# INPUT: input.1=normal()
import onnx
from tvm.relax.frontend.onnx import from_onnx

def confused(model):
    for node in model.graph.node:
        if node.op_type == "PRelu":
            node.op_type = "Mul"
    return from_onnx(model)

def before():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 18]>
        g (float[n, 32] "input.1") => (float[n, 32] y, float[n, 32] other) {
            a = MatMul("input.1", w)
            b = Tanh(a)
            other = Neg(b)
            c = PRelu(b, slope)
            d = Add(c, a)
            y = Softmax(d)
        }""")
    rng = np.random.default_rng(0)
    for name, shape in (("w", (32, 32)), ("slope", (32,))):
        model.graph.initializer.append(onnx.numpy_helper.from_array(rng.random(shape, "f4"), name))
    return model
'''


def test_a_model_shrinks_to_its_wrong_node(run):
    run.write({"t.py": NETWORK})
    out = run.command("reduce", "t.py", "-o", "small.py", "-j1")
    assert out.code == 0, out.text
    text = (run.folder / "small.py").read_text()
    assert (
        "g (float[n,32] b, float[32] slope) => (float[n,32] c) {\n   c = PRelu (b, slope)\n}"
        in text
    )
    assert "# RUN: confused\n" in text
    assert "the first wrong node of the model is c = PRelu(b, slope)" in out.text


def test_a_branch_keeps_what_it_reads_from_outside():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 18]>
        g (bool c, float[2] x) => (float[2] y) {
            "a\\\\b" = Exp(x)
            y = If(c)<then_branch = t () => (float[2] p) { p = Neg("a\\\\b") },
                      else_branch = e () => (float[2] q) { q = Abs("a\\\\b") }>
        }""")
    cut = onnx_editing.from_source(onnx_editing.source_of(onnx_editing.edited(model, dropped={0})))
    onnx.checker.check_model(cut, full_check=True)
    assert [each.name for each in cut.graph.input] == ["c", "a\\b"]
