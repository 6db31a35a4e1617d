"""Uses TVM once before workers are forked, so that none of them pays for the first use."""

from __future__ import annotations

from goldtest.tvmapi import install
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.host import host_script
from goldtest.tvmapi.ir import modules, wellformed
from goldtest.tvmapi.parsing.parse import parse_definition, python_module


def warm_up() -> None:
    """Pays for TVM's lazy imports and tables once, before workers are forked."""
    install.stated_version()  # A wrong one is reported once, and not by every test.
    # The first `isinstance(x, Object)` for each type of x asks all of Object's subclasses.
    source = host_script().warm_up_source()
    with python_module("<warm-up>", source) as namespace:
        mod = parse_definition(source, namespace, "<warm-up>", 1)
    mod = modules.as_module(mod)
    wellformed.ill_formed(mod)
    modules.fingerprint(mod)
    modules.print_module(mod)
    difference.equal(mod, modules.as_module(mod))
