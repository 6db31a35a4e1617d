# TVM's converter of exported programs, held against PyTorch.
#
# REQUIRES: module=torch
# RUN: from_exported_program
# EXEC: llvm
import torch
from torch import nn
from torch.export import Dim, export

torch.manual_seed(0)

# CASE: linear
# The weight is transposed in the graph, and not ahead of time.
# RUN: from_exported_program(keep_params_as_input=True)
# CHECK: R.permute_dims(p_weight
# CHECK: R.matmul
before = export(nn.Linear(8, 4), (torch.zeros(2, 8),))

# CASE: activation
# PARAM: name in ["GELU", "Hardswish", "SiLU"]
before = export(getattr(nn, name)(), (torch.zeros(3, 5),))

# CASE: convolution_block
# RUN: from_exported_program | pipeline("zero")
layers = nn.Sequential(nn.Conv2d(2, 3, 3, padding=1), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2))
before = export(layers.eval(), (torch.zeros(1, 2, 6, 6),))

# CASE: tokens_of_any_length
# CHECK: "tir_var_upper_bound"
layers = nn.Sequential(nn.Embedding(11, 8), nn.LayerNorm(8), nn.Linear(8, 11))
tokens = torch.zeros(2, 5, dtype=torch.int64)
before = export(layers, (tokens,), dynamic_shapes=({1: Dim("length", max=32)},))
