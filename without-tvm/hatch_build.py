"""Gives this package the metadata of the main one, without the dependencies that are TVM."""

import sys
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class WithoutTvm(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        text = (Path(self.root).parent / "pyproject.toml").read_text(encoding="utf-8")
        main = tomllib.loads(text)["project"]
        for key in list(metadata["dynamic"]):
            metadata[key] = main[key]
        metadata["dependencies"] = [
            requirement
            for requirement in main["dependencies"]
            if not requirement.startswith("apache-tvm")
        ]
