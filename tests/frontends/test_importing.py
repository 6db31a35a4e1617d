"""`goldtest import` on tests of converters."""

import json

import pytest

TESTS = """
import onnx
import pytest
import torch
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from tvm.relax.frontend.torch import from_exported_program, from_fx
from tvm.script import ir as I
from tvm.script import relax as R

X = torch.ones(2)

def expecting(operator, **attributes):
    @I.ir_module
    class Expected:
        @R.function
        def main(x: R.Tensor((2,), "float32")):
            R.func_attr(attributes)
            with R.dataflow():
                y = operator(x)
                R.output(y)
            return y
    return Expected

def parse(operator):
    graph = f"g (float[2] x) => (float[2] y) {{ y = {operator}(x) }}"
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18]> {graph}')

class Scale(torch.nn.Module):
    def __init__(self, size):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(size))

    def forward(self, x):
        return x * self.weight

@I.ir_module
class Scaled:
    @R.function
    def main(x: R.Tensor((2,), "float32"), w: R.Tensor((2,), "float32")):
        with R.dataflow():
            product = R.multiply(x, w)
            y = (product,)
            R.output(y)
        return y

def test_onnx():
    tvm.ir.assert_structural_equal(from_onnx(parse("Exp"), opset=18), expecting(R.exp, num_input=1))

def test_idle_pass_on_the_expectation():
    expected = relax.transform.BindParams("main", {})(expecting(R.sin, num_input=1))
    tvm.ir.assert_structural_equal(from_onnx(parse("Sin")), expected)

def test_error():
    with pytest.raises(tvm.error.OpNotImplemented):
        from_onnx(parse("Unheard"))

def test_weights():
    layer = Scale(2)
    module = from_exported_program(torch.export.export(layer, (X,)))
    weights = {"w": tvm.runtime.tensor(layer.weight.detach().numpy())}
    tvm.ir.assert_structural_equal(module, relax.transform.BindParams("main", weights)(Scaled))

def test_other_converter():
    layer = Scale(2)
    module = from_fx(torch.fx.symbolic_trace(layer), [((2,), "float32")], keep_params_as_input=True)
    tvm.ir.assert_structural_equal(relax.transform.Normalize()(Scaled), Scaled)

def test_two_conversions():
    tvm.ir.assert_structural_equal(from_onnx(parse("Exp")), from_onnx(parse("Exp")))

def test_edited_output():
    module = from_onnx(parse("Exp"))
    module["main"] = module["main"].with_attr("num_input", 7)
    expected = relax.transform.BindParams("main", {})(expecting(R.exp, num_input=7))
    tvm.ir.assert_structural_equal(module, expected)
"""


@pytest.fixture(scope="module")
def account(run_module):
    run_module.write({"test_models.py": TESTS})
    outcome = run_module.command("import", ".", "-o", "out", "-j1", "--json", "account.json")
    assert outcome.code == 0, outcome.text
    tests = json.loads((run_module.folder / "account.json").read_text())["tests"]
    return {test["test"].rpartition("::test_")[2]: test for test in tests}


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("onnx", ["# RUN: from_onnx(opset=18)", "module=onnx", "y = Exp (x)"]),
        ("idle_pass_on_the_expectation", ["y = Sin (x)", "# EXPECT:\n"]),
        ("error", ["# RAISES: OpNotImplemented"]),
        ("weights", ["# RUN: from_exported_program", "Scale(size=2)", "load_state_dict", "after="]),
    ],
)
def test_the_model_is_the_input(run_module, account, name, lines):
    assert (account[name]["status"], account[name]["notes"]) == ("imported", [])
    text = (run_module.folder / "out" / "models.py").read_text()
    case = text.partition(f"# CASE: {name}\n")[2].partition("# CASE")[0]
    assert [line for line in lines if line not in case] == [], case


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("other_converter", "its case would leave the front end out"),
        ("two_conversions", "it compares the outputs of two conversions"),
        ("edited_output", "its passes make the expectation, and none makes the tested module"),
    ],
)
def test_no_case_loses_the_converter(account, name, reason):
    assert account[name]["status"] == "left out"
    assert account[name]["reasons"][0]["text"] == reason
