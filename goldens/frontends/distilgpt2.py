# A pretrained language model, from PyTorch through the default pipeline.
# REQUIRES: slow && module=transformers
# RUN: from_exported_program | pipeline("relax.default")
# TARGET: llvm
# EXEC: llvm
# INPUT: input_ids=integers(50257), attention_mask=1
# TIMEOUT: 600
import torch
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", use_cache=False).eval()
ids = torch.zeros(1, 16, dtype=torch.int64)
before = torch.export.export(model, (ids,), {"attention_mask": torch.ones_like(ids)})
