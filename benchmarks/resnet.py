"""A pretrained resnet18 as a Relax module, for the benchmarks that need a real model.

    python benchmarks/resnet.py FILE.json     # needs torch, safetensors and huggingface_hub

The weights are timm/resnet18.a1_in1k. The model goes through torch.export and TVM's PyTorch front
end, and keeps its weights as constants. A golden file then needs no PyTorch:

    before = tvm.ir.load_json(pathlib.Path("FILE.json").read_text())
"""

import sys
from collections import OrderedDict
from pathlib import Path

REPOSITORY = "timm/resnet18.a1_in1k"
INPUT_SHAPE = (1, 3, 224, 224)


def torch_model():
    """resnet18 in plain PyTorch, with the names under which timm stores its weights."""
    import huggingface_hub
    import safetensors.torch
    from torch import nn

    class Block(nn.Module):
        def __init__(self, inputs, outputs, stride):
            super().__init__()
            self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
            self.bn1 = nn.BatchNorm2d(outputs)
            self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
            self.bn2 = nn.BatchNorm2d(outputs)
            self.downsample = nn.Identity()
            if stride != 1:
                narrow = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
                self.downsample = nn.Sequential(narrow, nn.BatchNorm2d(outputs))

        def forward(self, x):
            inner = self.bn1(self.conv1(x)).relu()
            return (self.bn2(self.conv2(inner)) + self.downsample(x)).relu()

    layers = OrderedDict(
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(64),
        act1=nn.ReLU(),
        maxpool=nn.MaxPool2d(3, 2, 1),
    )
    for number, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        first = Block(inputs, outputs, outputs // inputs)
        layers[f"layer{number}"] = nn.Sequential(first, Block(outputs, outputs, 1))
    layers.update(pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(512, 1000))
    model = nn.Sequential(layers)
    weights = huggingface_hub.hf_hub_download(REPOSITORY, "model.safetensors")
    model.load_state_dict(safetensors.torch.load_file(weights))
    return model.eval()


def relax_module():
    """The model as TVM's front end converts it, with batch norms decomposed for inference."""
    import torch
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    with torch.no_grad():
        program = torch.export.export(torch_model(), (torch.zeros(INPUT_SHAPE),))
        module = from_exported_program(program, unwrap_unit_return_tuple=True)
    return relax.transform.DecomposeOpsForInference()(module)


def save(path: Path) -> None:
    """Writes the module as TVM's JSON."""
    import tvm

    path.write_text(tvm.ir.save_json(relax_module()))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    save(Path(sys.argv[1]))
