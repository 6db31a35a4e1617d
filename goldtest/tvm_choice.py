"""Which TVM a run uses. This imports none, and little else."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Sequence

from goldtest.tvms import DEFAULT, PACKAGES, RELEASES

_BAD_FFI = ("0.1.15", "0.1.16")
# Hands a choice down to child processes.
_VARIABLE = "GOLDTEST_CHOSEN_TVM"


def installed() -> list[str]:
    """The TVMs that this Python can import."""
    found = {name: importlib.util.find_spec(package) for name, package in PACKAGES.items()}
    # A folder of that name with no __init__.py, such as a checkout's root, is no package.
    origins = {name: spec.origin for name, spec in found.items() if spec and spec.origin}
    if "tilelang" in origins and DEFAULT in origins:
        # Once it is imported, TileLang puts its own `tvm` on the path.
        if origins[DEFAULT].startswith(os.path.dirname(origins["tilelang"]) + os.sep):
            del origins[DEFAULT]
    return list(origins)


def choose_for(paths: Sequence[str | os.PathLike[str]]) -> None:
    """Has this process and its children use the TVM that the first path's suite names."""
    if len(installed()) > 1:
        os.environ[_VARIABLE] = _named_above(os.fspath(paths[0]) if paths else ".")


def chosen() -> str:
    """The only installed TVM, or else the one that goldtest.toml names, or else the first."""
    present = installed()
    if len(present) > 1:
        named = os.environ[_VARIABLE] if _VARIABLE in os.environ else _named_above(".")
        if named in present:
            return named
    return present[0] if present else DEFAULT


def _named_above(path: str) -> str:
    from pathlib import Path

    from goldtest.failure import Mistake
    from goldtest.suite import Suites

    place = Path(os.path.abspath(path.partition("::")[0]))
    try:
        return Suites().of(place if place.is_dir() else place.parent).tvm
    except Mistake:  # Planning reports it.
        return ""


def known_fault() -> str:
    """Says so if this TVM is known to crash with the tvm-ffi that is installed."""
    from importlib import metadata

    versions = [found.version for found in metadata.distributions(name="apache-tvm-ffi")]
    if chosen() != DEFAULT or not versions or not versions[0].startswith(_BAD_FFI):
        return ""
    return (
        f"with apache-tvm-ffi {versions[0]}, apache-tvm {RELEASES[DEFAULT]} crash on saving any "
        "PrimFunc; `goldtest doctor` tries that, and says what to install"
    )
