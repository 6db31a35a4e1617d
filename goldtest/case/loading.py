"""Runs a case's code, and hands out its input and its golden as modules."""

from __future__ import annotations
import __future__

import ast
import copy
import importlib
import inspect
import sys
from collections.abc import Hashable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from goldtest import tvm_choice
from goldtest.case.late_changes import ChangeGuard
from goldtest.case.values import as_mistake, explain, is_own_error
from goldtest.failure import Failure, Kind, Mistake, Span, mistake
from goldtest.plan.model import Case, Unit
from goldtest.plan.uses import is_plain_function
from goldtest.syntax import python
from goldtest.syntax.nodes import Statement
from goldtest.tvmapi.host import host
from goldtest.tvmapi.ir import modules, wellformed
from goldtest.tvmapi.parsing import parse

MAX_SHARED = 64

# Definitions that later cases of this worker's file can use again, each with its fingerprint.
_shared: dict[Hashable, tuple[Any, int]] = {}


@dataclass
class Loaded:
    """A case's namespace. A fault in the input or the golden waits for whoever needs that."""

    namespace: dict[str, Any]
    errors: dict[str, BaseException] = field(default_factory=dict)

    def value(self, name: str, case: Case) -> Any:
        """What a name holds, with a plain function called. Raises what making it raised."""
        if name in self.errors:
            raise self.errors[name]
        if name not in self.namespace:
            raise mistake(f"the code never defines '{name}'", place(name, case))
        if inspect.isfunction(self.namespace[name]):
            return self.namespace[name]()
        return self.namespace[name]

    def module(self, value: Any, name: str, case: Case) -> Any:
        """`value` as a well-formed module. Raises Mistake."""
        span = place(name, case)
        if not modules.is_ir(value):
            message = f"'{name}' is a {type(value).__name__}, not a module or a function of TVM's"
            hint = "is a decorator such as @I.ir_module missing?"
            if name == case.input_name and hasattr(value, "state_dict"):
                hint = "give what torch.export.export(module, example_arguments) returns"
            raise mistake(message, span, hint)
        module = modules.as_module(value, _names_its_symbol(value, name, case))
        if "ill_formed" not in case.allow:
            if reason := wellformed.ill_formed(module, "free_vars" in case.allow):
                hint = "if that is meant, add `# ALLOW: ill_formed` or `# ALLOW: free_vars`"
                message = f"'{name}' is not well-formed: {reason}"
                raise Mistake(
                    Failure(Kind.MISTAKE, message, span, hint=hint, allowance="ill_formed")
                )
        return module

    def input_value(self, case: Case) -> Any:
        """Raises Mistake."""
        try:
            return self.value(case.input_name, case)
        except BaseException as error:
            raise as_mistake(error, place(case.input_name, case), self.namespace) from error

    def input_module(self, case: Case) -> Any:
        return self.module(self.input_value(case), case.input_name, case)


def place(name: str, case: Case) -> Span:
    """Where a name is defined."""
    return next((s.span for s in reversed(case.code) if name in s.binds), case.span)


def _names_its_symbol(function: Any, name: str, case: Case) -> bool:
    """Whether a bare function's global_symbol is its own, and does not follow from its name."""
    symbol = None if modules.is_module(function) else modules.global_symbol(function)
    if symbol is None:
        return False
    definition = next((s for s in reversed(case.code) if name in s.binds), None)
    if definition and definition.kind == "script":
        return symbol != name
    # Python made it, perhaps of a definition here or in a helper module.
    defined = {script for statement in case.code for script in python.script_names(statement)}
    if symbol in defined or symbol == getattr(function, "__name__", None):
        return False
    return any("global_symbol" in statement.source for statement in case.code)


def load(unit: Unit, case: Case, namespace: dict[str, Any], share: bool = True) -> Loaded:
    """Raises Mistake. With `share`, a definition may be the object that other cases have."""
    loaded = Loaded(namespace)
    preload(unit)
    namespace.update(copy.deepcopy(dict(unit.params)))
    guard = ChangeGuard(case, namespace, unit.params)
    flags = _future_flags(case)
    golden = case.golden if case.golden and not case.golden.computed else None
    parser_checks = bool(
        case.raises and not case.steps and not {"ill_formed", "free_vars"} & case.allow
    )
    for statement in case.code:
        with guard.watching(statement):
            if golden and statement in golden.statements:
                if statement == golden.statements[-1]:
                    _load_golden(loaded, golden.name, golden.statements, flags)
                continue
            is_input = case.input_name in statement.binds
            try:
                again = share and (not case.owns(statement.span) or bool(unit.params))
                _run(statement, namespace, flags, again, parser_checks and is_input)
            except BaseException as error:
                if not (is_input and case.raises) or isinstance(error, KeyboardInterrupt):
                    raise as_mistake(error, statement.span, namespace) from error
                loaded.errors.setdefault(case.input_name, error)
    return loaded


def require_its_tvm(unit: Unit) -> None:
    """Raises Mistake if the suite is for another TVM than the one in use."""
    wanted = unit.suite.tvm
    if wanted and wanted != host.name:
        is_installed = wanted in tvm_choice.installed()
        hint = "run each TVM's files in a command of their own"
        if not is_installed:
            hint = f"{sys.executable} cannot import {wanted}; install goldtest beside it"
        message = f"goldtest.toml asks for {wanted}, and this run uses {host.name}"
        raise mistake(message, Span(unit.source.path, 1), hint)


def preload(unit: Unit) -> None:
    """Imports the modules that the suite wants first. Raises Mistake."""
    for name in unit.suite.preload:
        try:
            importlib.import_module(name)
        except BaseException as error:
            lead = f"goldtest.toml preloads '{name}', which raised "
            raise Mistake(
                explain(Kind.MISTAKE, lead, error, Span(unit.source.path, 1), {})
            ) from error


def prepare(unit: Unit, case: Case) -> None:
    """Parses the header's definitions ahead of a fork, as far as no other code comes first."""
    with parse.python_module(unit.source.path, unit.source.text) as namespace:
        namespace.update(unit.params)
        golden = case.golden.statements if case.golden else ()
        for statement in case.code:
            if case.owns(statement.span) and (not unit.params or statement.kind == "import"):
                return
            if is_plain_function(statement):
                namespace.update(dict.fromkeys(statement.binds, object()))
            elif not statement.inert:
                return
            elif statement not in golden:
                is_script = statement.kind == "script"
                key = _key(statement, namespace, False) if is_script else None
                if is_script and key is None:
                    return
                try:
                    _run(statement, namespace, 0, True, False)
                except Exception:  # The case itself will report it.
                    return


def raised_by_input(loaded: Loaded, case: Case) -> tuple[BaseException, Failure] | None:
    """What making the input raises, if anything. Raises Mistake if the test itself is wrong."""
    span = place(case.input_name, case)
    try:
        value = loaded.value(case.input_name, case)
    except BaseException as error:
        if is_own_error(error, span):
            raise as_mistake(error, span, loaded.namespace) from error
        return error, explain(Kind.RAISES, "", error, span, loaded.namespace)
    if not modules.is_ir(value):
        loaded.module(value, case.input_name, case)
    return None


def _load_golden(loaded: Loaded, name: str, statements: tuple[Statement, ...], flags: int) -> None:
    # What the golden declares for itself must not reach the case's other code.
    namespace = dict(loaded.namespace)
    for statement in statements:
        try:
            _run(statement, namespace, flags, False, False)
        except Exception as error:
            loaded.errors[name] = error
            return
    loaded.namespace[name] = namespace[name]


def _future_flags(case: Case) -> int:
    lazy = any(
        s.kind == "import" and "__future__" in s.source and "annotations" in s.binds
        for s in case.code
    )
    return __future__.annotations.compiler_flag if lazy else 0


def _run(
    statement: Statement, namespace: dict[str, Any], flags: int, share: bool, check: bool
) -> None:
    file, line = statement.span.file, statement.span.line
    if statement.kind != "script" or not statement.inert:
        tree = ast.increment_lineno(python.tree(statement.source, file), line - 1)
        exec(compile(tree, file, "exec", flags, dont_inherit=True), namespace)
        return
    key = _key(statement, namespace, check) if share else None
    value, fingerprint = _shared.get(key, (None, 0))
    if value is None or modules.fingerprint(value) != fingerprint:
        value = parse.parse_definition(statement.source, namespace, file, line, check)
        if key is not None:
            if len(_shared) >= MAX_SHARED:
                del _shared[next(iter(_shared))]
            _shared[key] = (value, modules.fingerprint(value))
    namespace[statement.binds[0]] = (
        modules.as_module(value) if key and modules.is_module(value) else value
    )


def _key(statement: Statement, namespace: dict[str, Any], check: bool) -> Hashable | None:
    """All that parsing a definition depends on; None if some of that cannot be compared."""
    defaults = parse.default_names()
    seen = []
    # Any word counts, since TVMScript reads names inside strings too.
    for name in sorted(python.names_spelt(statement.source) & namespace.keys()):
        value = namespace[name]
        if name in defaults and value is defaults[name]:
            seen.append((name, ""))
        elif isinstance(value, ModuleType) and value.__name__.startswith(
            ("tvm", "tilelang", "numpy")
        ):
            seen.append((name, value.__name__))
        elif _is_literal(value) or type(value).__name__ == "TypeVar":
            seen.append((name, repr(value) + repr(getattr(value, "__bound__", ""))))
        else:
            return None
    return statement.span.file, statement.source, statement.span.line, check, tuple(seen)


def _is_literal(value: Any) -> bool:
    if type(value) is dict:
        return _is_literal(list(value.items()))
    if type(value) in (list, tuple):
        return all(map(_is_literal, value))
    return type(value) in (bool, int, float, str, type(None))
