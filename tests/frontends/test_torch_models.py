"""PyTorch programs as inputs. Each case states its verdict, and words of its message after a colon."""

import re

import pytest

SOURCE = """
# RUN: from_exported_program
# EXEC: llvm
import torch
from torch import nn
from tvm.relax.frontend.torch import from_exported_program

def export(layer, *arguments, **options):
    if not isinstance(layer, nn.Module):
        layer = type("Function", (nn.Module,), {"forward": staticmethod(layer)})()
    return torch.export.export(layer, arguments, **options)

def converting(layer, *arguments, **options):
    return lambda program: from_exported_program(export(layer, *arguments, **options))

def network(activation):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 8), activation, nn.LayerNorm(8), nn.Linear(8, 3))

X = torch.zeros(4, 8)

# CASE: weights_as_parameters
# is PASS: run by PyTorch
# RUN: from_exported_program(keep_params_as_input=True, unwrap_unit_return_tuple=True)
before = export(network(nn.ReLU(inplace=True)), X)

# CASE: wrong_layer
# is FAIL: gelu = aten.gelu.default(linear), in the layer '1'
# RUN: converting(network(nn.GELU(approximate="tanh")), X)
before = export(network(nn.GELU()), X)

# CASE: converter_edits_the_weights
# is FAIL: in the layer '3'
# RUN: edit
def edit(program):
    program.state_dict["3.bias"].data.zero_()
    return from_exported_program(program)
before = export(network(nn.ReLU()), X)

# CASE: dynamic_size
# is PASS
n = torch.export.Dim("n", min=3, max=20)
before = export(lambda a, b: (torch.cat([a, b]), {"sum": a.sum(0)}), X, torch.zeros(8, 8), dynamic_shapes=({0: n}, {0: 2 * n}))

# CASE: size_taken_for_a_constant
# is FAIL: differs from the model
# RUN: converting(lambda x: x.sum(0) / 4, X, dynamic_shapes=BATCH)
BATCH = ({0: torch.export.Dim("n")},)
before = export(lambda x: x.mean(0), X, dynamic_shapes=BATCH)

# CASE: special_number_is_lost
# is FAIL: differs from the model
# RUN: converting(lambda x: x * 1, X.long())
before = export(lambda x: x * (x != -100), X.long())

# CASE: test_for_nan_is_lost
# is FAIL: an added set, for NaN
# RUN: converting(lambda x: x * 1, X)
before = export(lambda x: torch.where(x != x, 0, x), X)

# CASE: token_ids_fit
# is PASS
before = export(nn.Embedding(5, 4), torch.zeros(2, 3, dtype=torch.int64))

# CASE: writes_to_its_input
# is PASS
before = export(lambda x: x.add_(1) * 2, X.clone())

# CASE: bfloat16
# is PASS
before = export(lambda x, y: x * y + 1, X.bfloat16(), torch.zeros((), dtype=torch.bfloat16))

# CASE: ties_have_no_order
# is PASS
before = export(lambda x: torch.topk(x, 20), torch.zeros(40))

# CASE: dropout_in_training
# is UNSUPPORTED: it draws random numbers
# RUN: converting(nn.Dropout(0.001).eval(), X)
before = export(nn.Dropout(0.001), X)

# CASE: statistics_of_the_batch
# is FAIL: aten.batch_norm
# RUN: converting(nn.BatchNorm1d(8).eval(), X)
before = export(nn.BatchNorm1d(8), X)

# CASE: other_converter
# is ERROR: from_onnx cannot take an exported PyTorch program
# RUN: from_onnx
before = export(nn.ReLU(), X)

# CASE: not_exported
# is ERROR: torch.export.export
before = nn.ReLU()
"""
STATED = re.findall(r"# CASE: (\w+)\n# is (\w+):? ?(.*)", SOURCE)


@pytest.fixture(scope="module")
def outcome(run_module):
    return run_module(SOURCE, "-j1")


@pytest.mark.parametrize(("name", "status", "words"), STATED, ids=[row[0] for row in STATED])
def test_verdict(outcome, name, status, words):
    test = outcome[f"{name}[llvm]"]
    assert test.status == status, test.message
    assert words in test.message
