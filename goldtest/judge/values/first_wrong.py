"""Names the first binding or kernel of a Relax function that computes something else."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

import ml_dtypes

from goldtest.executors.base import Job
from goldtest.failure import Block
from goldtest.judge.runs import Runs
from goldtest.judge.stages import Blame
from goldtest.judge.values.matching import Divergence, ValueMatcher, result_error
from goldtest.judge.values.traces import RightTensor, SeenTensor, Tracer
from goldtest.numeric import noise
from goldtest.numeric.dtypes import DType
from goldtest.tvmapi.compare import textdiff
from goldtest.tvmapi.dataflow import Dataflow

# At first only errors count that are this share of the result's, or else this large.
_SHARE_OF_RESULT = 1e-2
_CLEAR_ERROR = 1e-3
_MOST_LISTED = 8


def with_place(
    blame: Blame, right: Job, wrong: Job, arguments: Mapping[str, object], runs: Runs
) -> Blame:
    """Adds to `blame` where `wrong` first departs from `right`, if that can be found.

    It takes one build of each job that has a target. The others are interpreted.
    """
    if "rpc" in (right.via, wrong.via):
        return blame
    try:
        found = _localise(right, wrong, arguments, runs)
    except Exception:  # TVM may refuse the rewritten modules, and the blame must not be lost.
        return blame
    if found is None:
        return blame
    text = f"{blame.text}\n{found.text}".strip()
    return replace(blame, text=text, blocks=(*blame.blocks, *found.blocks))


def _localise(
    right_job: Job, wrong_job: Job, arguments: Mapping[str, object], runs: Runs
) -> Blame | None:
    wide = right_job.target is None and wrong_job.target is None
    right, wrong = Tracer(right_job, runs.monitor), Tracer(wrong_job, runs.monitor)
    seen = wrong.trace(arguments, wide)
    moved = right.trace(noise.nudged(arguments, 0))
    exact = right.trace(arguments, wide)
    floats = (runs.landmarks_of(job.module).floats for job in (right_job, wrong_job))
    rounding = rounding_share(dtype for each in floats for dtype in each)
    margin = margin_for(rounding)
    right_tensors = {n: RightTensor(each, moved.get(n), margin) for n, each in exact.items()}
    runs.monitor.doing("looking for the first wrong value", wrong_job.span)

    error = result_error(right.flow, right_tensors, wrong.flow, seen)
    is_one_module = right_job.module is wrong_job.module
    for share in error_shares(error, rounding):
        matcher = ValueMatcher(right.flow, right_tensors, wrong.flow, seen, share)
        found = matcher.first_divergence()
        if found and (is_one_module or not _only_amplifies(right.flow, wrong.flow, found, matcher)):
            text = _in_words(wrong.flow, found, seen, wrong_job)
            blocks = () if is_one_module else _diff(right.flow, wrong.flow, found, wrong_job)
            return Blame(text, blocks=blocks)
    return None


def margin_for(rounding: float) -> float:
    """How many times its own error a tensor may be off: less for narrow floats."""
    return 16 if rounding < _CLEAR_ERROR else 2


def error_shares(error_of_result: float, rounding: float) -> list[float]:
    """The relative errors from which on a tensor counts as wrong, in the order to try them."""
    clear = max(rounding, min(_CLEAR_ERROR, _SHARE_OF_RESULT * error_of_result))
    return list(dict.fromkeys([clear, rounding]))


def rounding_share(floats: Iterable[DType]) -> float:
    """The relative error that the narrowest of these floats may bring into one operation."""
    shares = [1e-10]
    for dtype in floats:
        steps = {1: 2, 2: 8}.get(dtype.itemsize, 100)
        shares.append(steps * float(ml_dtypes.finfo(dtype).eps))
    return max(shares)


def _only_amplifies(
    right: Dataflow, wrong: Dataflow, found: Divergence, matcher: ValueMatcher
) -> bool:
    """Whether the binding does what it did before, to operands that seem equal."""
    if wrong.recipe(found.wrong) != right.recipe(found.right):
        return False
    operands = wrong.values[found.wrong].operands, right.values[found.right].operands
    return all(map(matcher.are_equal, *operands))


def _in_words(flow: Dataflow, found: Divergence, seen: Mapping[int, SeenTensor], job: Job) -> str:
    value = flow.values[found.wrong]
    text = f"the first wrong value in '{job.func}' is {value.name}"
    if value.kernel:
        text += f", from the kernel '{value.kernel}'"
    elif operator := flow.operator(found.wrong):
        text += f", from {operator}"
    inputs = [f"{flow.values[n].name} {seen[n].shape}" for n in value.operands if n in seen]
    inputs += [f"a constant {each}" for each in flow.constants(found.wrong)]
    lines = [text]
    if inputs:
        lines.append(f"its inputs: {listed(inputs)}")
    earlier = [flow.values[number] for number in found.wrong_span[:-1]]
    if earlier:
        names = [f"{v.name} ('{v.kernel}')" if v.kernel else v.name for v in earlier]
        lines.append(f"the fault may also be in what feeds it: {listed(names)}")
    return "\n".join(lines)


def listed(items: list[str]) -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more


def _diff(right: Dataflow, wrong: Dataflow, found: Divergence, job: Job) -> tuple[Block, ...]:
    """What the step did to the kernels, or else to the bindings."""
    labels = ("before", "after")
    sides = ((right, found.right_span[-_MOST_LISTED:]), (wrong, found.wrong_span[-_MOST_LISTED:]))
    kernel = wrong.values[found.wrong].kernel
    if kernel and kernel == right.values[found.right].kernel:
        texts = right.kernel_text([found.right]), wrong.kernel_text([found.wrong])
        if diff := textdiff.unified(*texts, labels):
            return (Block(f"'{kernel}' across {job.step}", diff, "diff"),)
    before, after = (f"{flow.binding_text(span)}\n{flow.kernel_text(span)}" for flow, span in sides)
    diff = textdiff.unified(before.strip(), after.strip(), labels)
    title = f"{wrong.values[found.wrong].name} across {job.step}"
    return (Block(title, diff, "diff"),) if diff else ()
