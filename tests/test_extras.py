"""The hints name the packages that pyproject.toml does."""

import shlex
import sys
from pathlib import Path

from goldtest import extras

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def everywhere(requirements):
    return [requirement for requirement in requirements if ";" not in requirement]


def test_a_hint_names_the_packages_of_its_extra():
    for extra in extras.PACKAGES:
        wanted = everywhere(PROJECT["optional-dependencies"][extra])
        assert shlex.split(extras.install_command(extra)) == ["pip", "install", *wanted]
