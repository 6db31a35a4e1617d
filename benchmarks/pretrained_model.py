"""Checks a pretrained distilgpt2 against PyTorch, and then with a fault in its converter.

    python benchmarks/pretrained_model.py

Needs torch and transformers, and downloads the model. The faulty converter takes the tanh of one
layer's GELU for an erf. Exits with a message unless that node is named.
"""

import sys
import tempfile
from pathlib import Path

from real_models import measured

GOLDEN = Path(__file__).parents[1] / "goldens" / "frontends" / "distilgpt2.py"
FAULTY_STEP = 'RUN: from_exported_program(custom_convert_map={"tanh.default": faulty})'
FAULTY_CONVERTER = """
def faulty(node, importer):
    function = relax.op.erf if node.name == "tanh_3" else relax.op.tanh
    return importer.block_builder.emit(function(importer.env[node.args[0]]))
"""


def main():
    source = GOLDEN.read_text().replace("slow && ", "")
    faulty = source.replace("RUN: from_exported_program", FAULTY_STEP) + FAULTY_CONVERTER
    with tempfile.TemporaryDirectory() as temporary:
        print(measured("as it is", Path(temporary), source, "t.py", "-j1")[1])
        _, text = measured("with the fault", Path(temporary), faulty, "t.py", "-j1")
    print(text)
    if "the first wrong node of the model is tanh_3 " not in text:
        sys.exit("tanh_3 was not named")


if __name__ == "__main__":
    main()
