"""The hints and the documented install name the packages that pyproject.toml does."""

import re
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


def test_the_install_beside_one_s_own_tvm_has_all_but_tvm():
    page = (ROOT / "docs" / "install.md").read_text(encoding="utf-8")
    section = page.partition("## With your own build of TVM")[2]
    first, second = re.findall(r"^pip install (.*)", section, re.M)[:2]
    wanted = [name for name in everywhere(PROJECT["dependencies"]) if "apache-tvm" not in name]
    assert sorted(shlex.split(first, comments=True)) == sorted(wanted)
    assert shlex.split(second, comments=True) == ["--no-deps", "."]
