"""Works out what a test's comparison expects: which passes turn which module into which."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import tvm
from tvm import relax, tirx

from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import modules, nodes
from goldtest.tvmapi.passes import catalog
from goldtest.tvmapi.recording.trace import (
    Application,
    Comparison,
    Origin,
    Scheduling,
    Side,
    Trace,
    bodies,
    functions,
    handle,
)
from goldtest.tvmapi.types import Function, Module, ModuleOrFunction, Pass, Stmt


class NotConvertible(Exception):
    """A golden file cannot say this, for the given reason."""


@dataclass(frozen=True)
class ExpectedResult:
    """The passes of `chain` must give `expected`, or leave the input as it is if that is None.

    `expected` goes through the passes of `after` first. Only `function` is compared, if given.
    """

    chain: list[Application]
    expected: Module
    after: list[Application]
    function: str | None
    notes: tuple[str, ...] = ()


def read(comparison: Comparison, trace: Trace) -> ExpectedResult:
    """What a comparison expects of the passes. Raises NotConvertible."""
    sides = list(comparison.sides)
    notes: tuple[str, ...] = ()
    if not all(modules.is_ir(side.value) for side in sides):
        sides = [_side_with_body(side.value, trace) for side in sides]
        notes = ("the test compares the bodies alone, and this case the whole functions",)
    output, other = sorted(sides, key=lambda side: _rank(side, trace), reverse=True)
    if output.origin is None:
        made = {body for a in trace.known if a.output for body in _new_bodies(a)}
        if any(made & bodies(side.value) for side in sides):
            raise NotConvertible("it changes the pass's output before comparing it")
        raise NotConvertible("neither side of the comparison is a pass's output")
    chain, name = output.origin.application.chain, output.origin.function
    _refuse_lost_subject(chain, other, trace)
    if other.origin and other.origin.application.is_schedule and not chain[-1].is_schedule:
        # The test is about the pass, and the schedule only builds its input or its expectation.
        if other.origin.application in chain:
            chain = chain[chain.index(other.origin.application) + 1 :]
        other = Side(other.value, None)
    if other.origin:
        after = with_usual_symbol(other.origin.application.chain)
        if other.origin.application is output.origin.application:
            raise NotConvertible("it compares the output with itself")
        if other.origin.function != name:
            raise NotConvertible("it compares two outputs' functions of different names")
        return ExpectedResult(with_usual_symbol(chain), after[0].given, after, name, notes)
    _refuse_copy_of_output(other.value, chain, trace)
    computed = bodies(other.value) - trace.written(other.value)
    makers = [a for a in trace.known if a.output and (chain[-1].is_schedule or not a.is_schedule)]
    if any(_new_bodies(a) & computed for a in makers):
        notes += ("the test builds its expectation with passes, and the golden is what they gave",)
    expected = other.value
    if (usual := with_usual_symbol(chain)) is not chain:
        chain, expected = usual, _named_main(expected)
    given = functions(chain[0].given)
    if name is None:
        unchanged = difference.equal(expected, chain[0].given)
        return ExpectedResult(chain, None if unchanged else expected, [], None, notes)
    if output.origin.renamed:
        # The test does not look at the symbol, so the one to expect is that of the input.
        symbol = modules.global_symbol(given[name]) if name in given else name
        expected = expected.without_attr("global_symbol")
        expected = expected.with_attr("global_symbol", symbol) if symbol else expected
    result = output.origin.application.output
    alone = len(functions(result)) == 1 and not result.attrs and not result.global_infos
    if name in given and difference.equal(expected, given[name]):
        return ExpectedResult(chain, None, [], None if alone and len(given) == 1 else name, notes)
    module = _module_holding(expected, name, trace)
    whole = alone and len(functions(module)) == 1 and not module.attrs and not module.global_infos
    return ExpectedResult(chain, module, [], None if whole else name, notes)


def _refuse_lost_subject(chain: list[Application], other: Side, trace: Trace) -> None:
    """Raises NotConvertible if a case of `chain` would not depend on what the test is about."""
    if other.origin and other.origin.application.chain[0].conversion:
        raise NotConvertible("it compares the outputs of two conversions")
    is_expected = other.origin is None and _starts_from_expectation(chain, trace)
    if is_expected and not trace.written(other.value):
        raise NotConvertible("its passes make the expectation, and none makes the tested module")


def _starts_from_expectation(chain: list[Application], trace: Trace) -> bool:
    return any(re.search("(?i)expect", each.name) for each in trace.definitions(chain[0].given))


def with_usual_symbol(chain: list[Application]) -> list[Application]:
    """The chain with `main` as its input's symbol, if it is all schedules, which do not read that.

    A golden file gives a bare function this symbol, so the test's own wording can then be kept.
    """
    given = functions(chain[0].given)
    if not all(application.is_schedule for application in chain) or list(given) != ["main"]:
        return chain
    if modules.global_symbol(given["main"]) in (None, "main"):
        return chain
    return [replace(chain[0], given=_named_main(chain[0].given)), *chain[1:]]


def _named_main(value: ModuleOrFunction) -> ModuleOrFunction:
    if not modules.is_module(value):
        return value.with_attr("global_symbol", "main")
    renamed = value.clone()
    renamed["main"] = _named_main(value["main"])
    return renamed


def step_name(application: Application) -> str:
    """What a note calls a pass, a schedule or a converter."""
    if application.conversion:
        return application.conversion.name
    return "a schedule" if application.is_schedule else catalog.own_name(application.pass_)


def _rank(side: Side, trace: Trace) -> tuple[bool, bool, bool, bool, int]:
    """Greatest for the side under test. Tests put it on either hand, and run passes on both."""
    if side.origin is None:
        return False, False, False, False, 0
    chain = side.origin.application.chain
    length = sum(1 for application in chain for _ in single_passes(application, trace))
    last = chain[-1].pass_
    if isinstance(last, Scheduling):
        length += len(last.primitives)
    is_expected = _starts_from_expectation(chain, trace)
    return True, bool(chain[0].conversion), not chain[-1].is_schedule, not is_expected, length


def _new_bodies(application: Application) -> set[int]:
    """The bodies of the functions that a pass made or changed."""
    return bodies(application.output) - bodies(application.given)


def _side_with_body(body: Stmt, trace: Trace) -> Side:
    """The PrimFunc whose body this is."""
    if isinstance(body, tirx.Stmt):
        wanted = {handle(body)}
        for application in reversed(trace.known):
            if application.output and wanted <= _new_bodies(application):
                for name, function in functions(application.output).items():
                    if bodies(function) == wanted:
                        return Side(function, Origin(application, name, renamed=True))
        for definition in trace.definitions(tirx.PrimFunc([], body)):
            for function in functions(definition.value).values():
                if bodies(function) == wanted:
                    return Side(function, None)
    raise NotConvertible("it compares something smaller than a function")


def _refuse_copy_of_output(expected: Module, chain: list[Application], trace: Trace) -> None:
    """Raises NotConvertible if the expectation may be made from the output.

    A golden that comes from the output would only record what the pass does today.
    """
    given, last = chain[0].given, chain[-1]
    if bodies(expected) <= trace.written(expected) | bodies(given):
        # A pass that only sets attributes keeps the bodies, and makes new functions of them.
        new = {*map(handle, functions(last.output).values())}
        new -= {*map(handle, functions(given).values())}
        own = functions(expected).values()
        copied = any(handle(f) in new and not trace.is_written(f) for f in own)
    else:
        copied = last.serialised or bool(_parts(expected) & (_parts(last.output) - _parts(given)))
    if copied:
        raise NotConvertible("its expectation may be made from the pass's own output")


def _parts(value: ModuleOrFunction) -> set[int]:
    roots = list(functions(value).values())
    return {handle(node) for kind in (tirx.Stmt, relax.Binding) for node in nodes.find(roots, kind)}


def _module_holding(function: Function, name: str, trace: Trace) -> Module:
    """A module with this function: the test's own, if it has one, for what the function calls."""
    for definition in trace.definitions(function):
        own = functions(definition.value).get(name) if modules.is_module(definition.value) else None
        if own is not None and difference.equal(own, function):
            return definition.value
    return tvm.IRModule({name: function})


def single_passes(application: Application, trace: Trace) -> Iterator[Application]:
    """A Sequential as the passes in it that ran, or that CONFIG will keep from running."""
    pass_, settings = application.pass_, application.settings
    recipe = trace.recipe(pass_)
    sequential = tvm.transform.Sequential
    if not isinstance(pass_, sequential) or (recipe and recipe.factory is not sequential):
        yield application
        return
    for inner in pass_.passes:
        required = catalog.own_name(inner) in settings.required_pass
        if required or inner.info.opt_level <= settings.opt_level:
            yield from single_passes(replace(application, pass_=inner), trace)


def is_forced(application: Application, trace: Trace) -> bool:
    """Whether it is one pass by itself, which TVM runs even if `disabled_pass` names it."""
    if application.is_schedule or application.conversion:
        return False
    return list(single_passes(application, trace)) == [application]


def foreign_instruments(application: Application) -> list[str]:
    """The instruments, but for the one whose work goldtest's built-in checks do."""
    names = (str(instrument.name) for instrument in application.settings.instruments)
    return [name for name in names if name != "WellFormedInstrument"]


def plain_step(pass_: Pass) -> str | None:
    """The step for a pass of unknown making, if TVM has one of its name that takes nothing."""
    own = catalog.own_name(pass_)
    for name in catalog.matching(own.rpartition(".")[2]):
        try:
            made = catalog.catalog()[name]()
        except Exception:
            continue
        if catalog.own_name(made) == own and catalog.describe(name)[0] in ("", "(...)"):
            return name
    return None
