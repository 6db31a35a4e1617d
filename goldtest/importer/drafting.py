"""Makes a case of each comparison, expected error and round trip of a test that has passed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from goldtest.importer import (
    assertions,
    errors,
    front_ends,
    modules,
    registrations,
    schedules,
    steps,
)
from goldtest.importer.model import SYMBOL_IGNORED, TRACE_AS_JSON, Reason, Unwritable
from goldtest.importer.scope import Scope
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import wellformed
from goldtest.tvmapi.recording import comparisons
from goldtest.tvmapi.recording.hooks import Recorder
from goldtest.tvmapi.recording.trace import Application, Comparison, RoundTrip, Site
from goldtest.update.new_file.draft import Draft, Piece

MOST_QUOTED = 4
_OTHER_MEANS = "it checks the output by other means than structural equality"
_TRACE = "VERIFY: trace"
_NO_STEP = "a pass, a schedule or an argument cannot be written down"


@dataclass(frozen=True)
class PytestItem:
    """A test. `blank` is what all its cases share; `row` holds its parameters.

    `given` holds the values of its fixtures and parameters.
    """

    blank: Draft
    stem: str
    function: Any
    owner: Any
    fixtures: Sequence[Any]
    given: Sequence[Any]
    row: Mapping[str, Any]
    caught: Sequence[errors.Caught]


class _Refused(Exception):
    """A check cannot become a case. The arguments are those of a Reason."""


def asserted_comparisons(recorder: Recorder) -> list[Comparison]:
    """The recorded comparisons on which the test's verdict depends."""
    return [c for c in recorder.trace.comparisons if c.asserts or assertions.is_asserted(c.site)]


def draft(recorder: Recorder, subject: PytestItem) -> tuple[list[Draft], list[Reason]]:
    """The cases, and a reason for each check that has none."""
    trace = recorder.trace
    finished = recorder.schedules.finished()
    if not trace.applies_pass and not finished:
        if recorder.schedules.primitives:
            return [], [Reason("its Schedule is made inside TVM, and not by the test")]
        return [], [Reason("it applies no pass or schedule primitive")]
    used: set[Application] = set()
    checks: list[tuple[Site, Callable[[], Draft]]] = [
        *(
            (c.site, partial(_compared, recorder, subject, c, used))
            for c in asserted_comparisons(recorder)
        ),
        *((c.site, partial(_raised, recorder, subject, c, used)) for c in subject.caught),
    ]
    trips = [trip for trip in trace.round_trips if "json" in trip.formats]
    checks += [(t.site, partial(_round_trip, recorder, subject, t, used)) for t in trips]
    only_runs = not checks and not any(not a.is_schedule for a in trace.applications)
    if only_runs and not trace.comparisons:
        checks += [(a.callers[0].site, partial(_ran, recorder, subject, a)) for a in finished]
    if not checks and recorder.trace.comparisons:
        asked = assertions.quote(recorder.trace.comparisons[0].site)
        return [], [Reason("it calls structural_equal outside an assertion", asked)]
    if not checks:
        return [], [Reason(_OTHER_MEANS)]
    drafts, reasons, lost = [], [], []
    for site, make in checks:
        try:
            drafts.append(make())
        except (_Refused, comparisons.NotConvertible) as refused:
            reasons.append(Reason(*refused.args))
            lost.append(assertions.quote(site))
    drafts = _with_round_trips(drafts)
    code = [subject.function, *subject.fixtures, *subject.given]
    carried = [piece.source for one in drafts for piece in one.code]
    lost += assertions.others(code, subject.owner, [site for site, _ in checks], carried)
    lost = list(dict.fromkeys(lost))
    if only_runs and lost:
        return [], reasons or [Reason(_OTHER_MEANS, lost[0])]
    notes = [f"not carried over: {text}" for text in lost[:MOST_QUOTED]]
    if len(lost) > MOST_QUOTED:
        notes.append(f"not carried over: {len(lost) - MOST_QUOTED} more of the test's checks")
    idle = [a for a in trace.applications if a not in used and not a.is_schedule]
    if idle and not lost:
        notes.append(
            f"not carried over: a further run of passes, from {comparisons.step_name(idle[0])} on"
        )
    notes += subject.blank.notes
    return [replace(one, notes=(*one.notes, *notes)) for one in drafts], reasons


def _with_round_trips(drafts: Sequence[Draft]) -> list[Draft]:
    """Moves each round trip into the case that compares the output of the same schedule."""
    kept: list[Draft] = []
    for one in drafts:
        same = [index for index, other in enumerate(kept) if _runs_the_same(other, one)]
        if one.check == _TRACE and same:
            other = kept[same[0]]
            notes = tuple(dict.fromkeys([*other.notes, *one.notes]))
            kept[same[0]] = replace(other, verify=("trace",), notes=notes)
        else:
            kept.append(one)
    return kept


def _runs_the_same(compared: Draft, other: Draft) -> bool:
    has_code = all(piece in compared.code for piece in other.code)
    return compared.check.startswith("EXPECT") and compared.run == other.run and has_code


def _round_trip(
    recorder: Recorder, subject: PytestItem, trip: RoundTrip, used: set[Application]
) -> Draft:
    used.update(trip.application.chain)
    chain = comparisons.with_usual_symbol(trip.application.chain)
    scope, made = _running(recorder, subject, chain, [], False)
    notes = [TRACE_AS_JSON] if "python" in trip.formats else []
    return _finished(scope, subject, made, _TRACE, notes=notes)


def _ran(recorder: Recorder, subject: PytestItem, application: Application) -> Draft:
    """The case of a schedule that only has to run, with the assertions among its statements."""
    chain = comparisons.with_usual_symbol(application.chain)
    scope, made = _running(recorder, subject, chain, [], False)
    if "ill_formed" in made.allow:
        raise _Refused("it has no expectation, and its IR is not well-formed")
    return _finished(scope, subject, made, "VERIFY: well_formed")


def _raised(
    recorder: Recorder, subject: PytestItem, caught: errors.Caught, used: set[Application]
) -> Draft:
    raising = [a for a in recorder.trace.applications if a.error is caught.error]
    if not raising:
        raise _Refused("the error that it expects comes from no pass or schedule primitive")
    used.update(raising[-1].chain)
    primitive = errors.primitive(caught.error) if raising[-1].is_schedule else ""
    pattern, notes = errors.pattern(caught, primitive)
    if schedules.has_rival(raising[-1], is_named=bool(primitive)):
        notes.append(
            "the test expects the last call to raise, and RAISES also takes an earlier one"
        )
    chain = comparisons.with_usual_symbol(raising[-1].chain)
    scope, made = _running(recorder, subject, chain, [], False)
    return _finished(scope, subject, made, f"RAISES: {pattern}", notes=notes)


def _compared(
    recorder: Recorder, subject: PytestItem, comparison: Comparison, used: set[Application]
) -> Draft:
    expectation = comparisons.read(comparison, recorder.trace)
    used.update(expectation.chain, expectation.after)
    if expectation.chain[0].conversion and expectation.after:
        # A helper may bind the weights of every expectation, though this one has none.
        if difference.equal(expectation.expected, expectation.after[-1].output):
            expectation = replace(expectation, after=[])
    renamed = any(side.origin and side.origin.renamed for side in comparison.sides)
    if renamed and expectation.chain[-1].is_schedule:
        expectation = replace(expectation, notes=(*expectation.notes, SYMBOL_IGNORED))
    free_vars = comparison.free_vars
    whole = expectation.expected is None
    scope, made = _running(
        recorder, subject, expectation.chain, expectation.after, free_vars, whole
    )
    options = [f"func={_word(expectation.function)}"] if expectation.function else []
    if expectation.expected is None:
        check = f"EXPECT: {', '.join(['unchanged', *options])}"
        return _finished(scope, subject, made, check, notes=expectation.notes)
    try:
        after = tuple(steps.steps(scope, expectation.after, subject.row))
        if after and difference.equal(expectation.expected, expectation.chain[0].given):
            if made.run == after and steps.UNEVEN in made.notes:
                raise _Refused("it compares the same passes under two settings")
            if made.run == after:
                return _finished(
                    scope, subject, made, "VERIFY: deterministic", notes=expectation.notes
                )
            if made.run == after * 2 and not options:
                return _finished(scope, subject, replace(made, run=after), "VERIFY: idempotent")
        callers = expectation.after[0].callers if expectation.after else comparison.callers
        golden, why_text = modules.write_or_build(
            scope, expectation.expected, "Expected", free_vars, callers
        )
        if why_text and after:
            raise Unwritable(why_text)
    except Unwritable as error:
        raise _Refused("its expectation cannot be written down", str(error)) from error
    notes = list(expectation.notes)
    if why_text:
        options.insert(0, "text")
        notes.append(f"the golden is compared as text, since {why_text.splitlines()[0]}")
    if after:
        options.append(f"after=({' | '.join(after)})")
    return _finished(scope, subject, made, f"EXPECT: {', '.join(options)}".strip(), golden, notes)


def _word(name: str) -> str:
    return name if name.isidentifier() else f'"{name}"'


def _running(
    recorder: Recorder,
    subject: PytestItem,
    chain: Sequence[Application],
    after: Sequence[Application],
    free_vars: bool,
    whole: bool = False,
) -> tuple[Scope, Draft]:
    """A case up to its check. Unless the `whole` chain is needed, it may start further on."""
    refusal = None
    conversion = chain[0].conversion
    conversions = [each for each in recorder.trace.applications if each.conversion]
    if conversions and not conversion:
        name = comparisons.step_name(conversions[0])
        raise _Refused("its case would leave the front end out", f"the test calls {name}")
    for start in range(1 if whole or after or conversion else len(chain)):
        scope = Scope(recorder, subject.stem, modules.define)
        doing = "its input cannot be written down"
        try:
            piece = modules.write_input(scope, chain[start], free_vars)
            scope.add(piece, chain[start].given)
            scope.input = (piece.name, chain[start].given)
            doing = _NO_STEP
            run = tuple(steps.steps(scope, chain[start:], subject.row))
            doing = "its PassContext or target cannot be written down"
            config, target, notes = steps.surroundings(scope, [*chain[start:], *after], subject.row)
        except Unwritable as error:
            refusal = refusal or (doing, str(error).partition("\n")[0])
            builds_input = chain[start].is_schedule and not chain[-1].is_schedule
            if doing == _NO_STEP and not builds_input:  # The test may be about this very step.
                break
            continue
        if not run:
            raise _Refused("it applies no pass")
        if refusal:
            last = chain[-1].output
            if last is not None and difference.equal(chain[start].given, last):
                break  # The steps that are left do nothing.
            earlier = ", ".join(map(comparisons.step_name, chain[:start]))
            notes.append(f"the input is what {earlier} made of the test's, since {refusal[1]}")
        notes += schedules.dropped_calls(chain[start:])
        if subject.function is not None:
            lost = registrations.carry(scope, subject.function, subject.fixtures, chain[0].callers)
            notes += [f"not carried over: {text}" for text in lost]
        allow = []
        if free_vars:
            allow.append("free_vars")
        given = (chain[start].given, *(a.output for a in chain[start:] if a.output))
        if any(wellformed.ill_formed(module, free_vars) for module in given):
            allow.append("ill_formed")
        made = replace(subject.blank, run=run, config=config, target=target)
        if conversion:
            library = f"module={front_ends.format_of(conversion).library}"
            made = replace(made, requires=tuple(dict.fromkeys([*made.requires, library])))
        return scope, replace(made, allow=tuple(allow), notes=tuple(notes))
    raise _Refused(*refusal or ())


def _finished(
    scope: Scope,
    subject: PytestItem,
    made: Draft,
    check: str,
    golden: Piece | None = None,
    notes: Sequence[str] = (),
) -> Draft:
    source = golden.source if golden else ""
    text = "".join([source, check, *made.run, *(piece.source for piece in scope.pieces)])
    files = {name: content for name, content in scope.tensors.files.items() if name in text}
    made = replace(made, code=tuple(scope.pieces), check=check, golden=source, files=files)
    spare = registrations.spare(scope, subject.function) if subject.function else ()
    return replace(made, notes=(*made.notes, *notes), spare=spare)
