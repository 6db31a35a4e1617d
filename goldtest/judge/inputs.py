"""The plan of inputs: the sets that each line has, and the added ones that count."""

from __future__ import annotations

import ast
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from goldtest.failure import Mistake, Verdict
from goldtest.judge import doubts
from goldtest.judge.question import Question
from goldtest.judge.references import References
from goldtest.memo import Memo
from goldtest.numeric import noise, probes, sizes, trees
from goldtest.numeric.dtypes import is_float, same_bytes
from goldtest.numeric.input_source import InputSource
from goldtest.numeric.inputs import InputChoice, InputSet, is_huge
from goldtest.numeric.probes import Landmarks
from goldtest.numeric.signature import Extent
from goldtest.numeric.written import InputLine, WrittenReference
from goldtest.semantics import faults
from goldtest.semantics.fitting import Fitter
from goldtest.semantics.interpreter.folds import magnitude
from goldtest.semantics.outcome import Faulted, Finished, OverBudget
from goldtest.tvmapi.runtime import domains, signatures
from goldtest.tvmapi.types import Module

# An added set may take this many times the operations of the usual one, and this many more.
_GROWTH = 8
_ALLOWANCE = 2_000_000
# Past so many budgets in all, each kind of essential set is tried once.
_ESSENTIAL_BUDGETS = 20
_ATTEMPTS_IF_LARGE = 3


class InputPlan:
    """Makes each set and its reference once, whatever output they are then used on."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.references = References(question)
        subject, specification = question.subject, question.specification
        self._specification = specification
        self._signature = subject.signature
        self._source = InputSource(
            subject.signature,
            subject.span,
            specification.seed,
            subject.fixed,
            specification.params,
            specification.max_elements,
        )
        self._memo = Memo()
        #: The sets so far that were put aside, since a check of the input's fails on them.
        self.raising: dict[InputSet, None] = {}

    @property
    def drawn(self) -> list[InputSet]:
        """Each line's sets, at sizes that give no tensor a negative length. Raises Mistake."""
        return self._memo.once("drawn", self._draw)

    @property
    def usual(self) -> list[InputSet]:
        """The same, drawn again where the input is undefined or overflows. Raises Mistake."""
        return self._memo.once("usual", lambda: [self._tamed(self._fitted(s)) for s in self.drawn])

    def added(self, output: Module) -> Iterator[InputSet]:
        """The further sets that are worth trying on an output."""
        if not self._specification.adds_sets:
            return
        runs = self.question.runs
        known = runs.landmarks_of(output).joined(runs.landmarks_of(self.question.subject.input))
        if model := self.question.subject.model:
            known = known.joined(model.landmarks)
        last_of_each_line = {inputs.key: inputs for inputs in self.usual}
        for usual in last_of_each_line.values():
            is_open = usual.left_out or usual.open_sizes
            is_stored = self._specification.is_stored(usual)
            if is_open and not is_stored and not is_huge(tuple(usual.values.values())):
                yield from self._added_to(usual, known)
                for probe in doubts.size_probes(self.question, output, usual):
                    if found := self._first_that_counts(
                        usual, probe.attempts, probe.aim, runs.budget
                    ):
                        yield found

    def contrasted(self, inputs: InputSet, buffers: Sequence[str]) -> InputSet:
        """A set with other initial values in some buffers."""
        return self._memo.once((inputs, *buffers), lambda: inputs.contrasted(buffers))

    def takes_usual_path(self, module: Module, func: str, inputs: InputSet) -> bool:
        """Whether a function makes the same accesses on an added set as on the usual one.

        That is so if only floats differ, and none of them can reach an index or a branch.
        """
        question = self.question
        if inputs.floats_of is None or self._signature.relax:
            return False
        if question.runs.landmarks_of(module).has_hazards:
            return False
        job = replace(question.output_job, module=module, func=func)
        ending = question.interpret(job, inputs.floats_of)
        if not isinstance(ending, Finished):
            return False
        return not any(branch.reads_input for branch in ending.branches)

    def _draw(self) -> list[InputSet]:
        self.question.runs.monitor.doing("making the inputs", self._source.span)
        lines: Sequence[InputLine | None] = self._specification.lines or [None]
        sets = []
        for number, line in enumerate(lines):
            sets += self._source.sets(line, number, lambda given: self._has_shapes_at(given, 0))
        return sets

    @cached_property
    def _extents(self) -> list[Extent]:
        job = self.question.defining_job
        return signatures.inner_extents(job.module, job.func) if job.signature.sizes else []

    def _has_shapes_at(self, given: Mapping[str, int], least: int = 1) -> bool:
        """Whether each symbolic axis has at least this length, at the given sizes."""
        known = [extent for extent in self._extents if given.keys() >= set(extent.names)]
        try:
            return all(extent.at(given) >= least for extent in known)
        except ZeroDivisionError:
            return False

    def _fitted(self, inputs: InputSet) -> InputSet:
        run = self.question.definition_on
        ending = run(inputs)
        if isinstance(ending, Finished):
            return inputs
        if not isinstance(ending, Faulted):
            return self._with_static_indices(inputs)
        if ending.check:
            self.raising[inputs] = None
        if self._specification.is_stored(inputs) and not faults.is_defect(ending):
            return inputs  # Its results may be stored already.
        fitter = Fitter(self._source, run, self._has_shapes_at, self._takes_any_index)
        return fitter.fitted(inputs, ending)

    def _tamed(self, inputs: InputSet) -> InputSet:
        """The set with smaller weights, if a model's results are finite only with those."""
        attempts = list(probes.tamer_weights(self._signature, inputs, self._source.seed))
        if not attempts or self._specification.is_stored(inputs):
            return inputs
        if isinstance(self.question.definition_on(inputs), Faulted):
            return inputs
        tamer = (self._source.vary(inputs, choices) for choices in attempts)
        return next(filter(self._has_finite_reference, itertools.chain([inputs], tamer)), inputs)

    def _takes_any_index(self, inputs: InputSet, names: Sequence[str]) -> bool:
        """Whether a written reference clamps or wraps these indices."""
        written = self._specification.written_for(inputs)
        if written is None or written.names.isdisjoint(names):
            return False
        values = dict(inputs.values)
        for name in names:
            if not _is_integers(values[name]):
                return False
            values[name] = np.full(values[name].shape, 2**40)
        try:
            self.references.evaluated(written, replace(inputs, values=values))
        except Mistake:
            return False
        return True

    def _with_static_indices(self, inputs: InputSet) -> InputSet:
        """Draws in range what the IR shows to be indices, if it cannot be interpreted."""
        job = self.question.defining_job
        names = dict(enumerate(job.signature.parameters))
        if not any(_is_integers(inputs.values[name]) for name in inputs.left_out):
            return inputs
        choices = {}
        for position, length in domains.index_limits(job.module, job.func).items():
            name = names.get(position, "")
            if name not in inputs.left_out or not _is_integers(inputs.values[name]):
                continue
            indices = inputs.values[name]
            if length and ((indices < 0) | (indices >= length)).any():
                end = min(length, int(np.iinfo(indices.dtype).max) + 1)
                seed = self._source.seed * 100 + inputs.second
                choices[name] = probes.index_choice(range(end), seed)
        if not choices or self._takes_any_index(inputs, list(choices)):
            return inputs
        return self._source.vary(inputs, choices)

    def _added_to(self, usual: InputSet, known: Landmarks) -> Iterator[InputSet]:
        """Adds sets to one line's. Past half of the interpreter's budget, only essential ones."""
        question, seed = self.question, self._source.seed
        if written := self._specification.written_for(usual):
            own = Landmarks(tuple(written.numbers), tests_specials=written.tests_specials)
            known = own.joined(known)
        ending = question.definition_on(usual)
        if not isinstance(ending, Finished | OverBudget):
            return
        budget = question.runs.budget
        is_large = isinstance(ending, OverBudget) or ending.in_bulk
        cost = ending.operations if isinstance(ending, Finished) else budget
        by_value = [*probes.value_probes(self._signature, usual, known, seed)]
        if is_large:
            by_value = [probe for probe in by_value if probe.is_essential]
            by_value += probes.moderate_floats(self._signature, usual, seed)
        # The two kinds take turns, so that a large program gets some of each.
        turns = itertools.zip_longest(by_value, probes.size_probes(usual, known))
        spent, aims = 0, set()
        for probe in (probe for turn in turns for probe in turn if probe):
            if spent + cost > (_ESSENTIAL_BUDGETS * budget if probe.is_essential else budget // 2):
                if not probe.is_essential or probe.aim in aims:
                    continue
            aims.add(probe.aim)
            attempts = probe.all_attempts(usual)[: _ATTEMPTS_IF_LARGE if is_large else None]
            found = self._first_that_counts(usual, attempts, probe.aim, _GROWTH * cost + _ALLOWANCE)
            if found:
                yield found
                counted = ending if found.sizes == usual.sizes else question.definition_on(found)
                spent += counted.operations if isinstance(counted, Finished) else budget

    def _first_that_counts(
        self, usual: InputSet, attempts: Sequence[Mapping[str, InputChoice]], aim: str, budget: int
    ) -> InputSet | None:
        """The first attempt that has a finite reference, and on which the input is defined."""
        for choices in attempts:
            key = (usual, *((name, choice.text) for name, choice in choices.items()))
            inputs = self._memo.once(key, partial(self._varied, usual, choices, aim))
            if inputs is None or not self._is_defined(usual, inputs, budget):
                continue
            if self._has_finite_reference(inputs):
                return inputs
        return None

    def _varied(
        self, usual: InputSet, choices: Mapping[str, InputChoice], aim: str
    ) -> InputSet | None:
        """The usual set with these choices. None if its sizes are invalid."""
        repeatable = probes.ordinary_choices(self._signature, usual, self._source.seed)
        try:
            inputs = self._source.vary(usual, {**repeatable, **choices}, aim)
        except Mistake:
            return None
        if inputs.sizes != usual.sizes:
            is_valid = sizes.within(inputs.sizes, self._signature.bounds)
            return inputs if is_valid and self._has_shapes_at(inputs.sizes) else None
        varied = [usual.values.get(name) for name in choices]
        if all(isinstance(value, np.ndarray) and is_float(value.dtype) for value in varied):
            return replace(inputs, floats_of=usual)
        return inputs

    def _is_defined(self, usual: InputSet, inputs: InputSet, budget: int) -> bool:
        job = self.question.defining_job
        if self.takes_usual_path(job.module, job.func, inputs):
            return True
        ending = self.question.definition_on(inputs, budget)
        if isinstance(ending, Faulted) and ending.check:
            self.raising[inputs] = None
        if not isinstance(ending, OverBudget):
            return isinstance(ending, Finished)
        # Where the usual set is out of reach too, the text has to tell.
        if isinstance(self.question.definition_on(usual), Finished) or not _is_like(inputs, usual):
            return False
        is_safe = ending.is_safe or inputs.floats_of is not None
        return is_safe and not self.question.runs.landmarks_of(job.module).has_hazards

    def _has_finite_reference(self, inputs: InputSet) -> bool:
        """Whether the set's reference can be made, means what it seems to, and is finite."""
        written = self._specification.written_for(inputs)
        if written is not None and _has_numpy_quirk(written, inputs):
            return False
        try:
            wants = self.references.trial(inputs).reference
        except Verdict:
            return False
        for name, want in wants.items():
            if not noise.is_finite(want.value):
                is_argument = name in inputs.values and want.origin != "written"
                if not is_argument or not same_bytes(want.value, inputs.values[name]):
                    return False
        return True


def _is_like(inputs: InputSet, usual: InputSet) -> bool:
    """Whether an added set is not far larger, and has no larger signed integers to overflow."""
    arrays, usual_arrays = (trees.arrays(tuple(each.values.values())) for each in (inputs, usual))
    if inputs.sizes != usual.sizes:
        return math.prod(inputs.sizes.values()) <= _GROWTH**2 * math.prod(usual.sizes.values())
    signed = [name for name, array in arrays.items() if array.dtype.kind == "i"]
    return all(magnitude(arrays[name]) <= magnitude(usual_arrays[name]) for name in signed)


def _is_integers(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iu"


def _has_numpy_quirk(written: WrittenReference, inputs: InputSet) -> bool:
    """Whether NumPy gives a reference a meaning, on this set, that its author did not think of.

    It orders ties at will, and counts a negative bound of a slice from the end.
    """
    for each in written.values:
        text = each.value.text
        read = {name: inputs.values[name] for name in each.value.names if name in inputs.left_out}
        if re.search("argsort|argpartition", text) and "stable" not in text:
            if any(map(_has_ties, read.values())):
                return True
        slices = [n for n in ast.walk(ast.parse(text, mode="eval")) if isinstance(n, ast.Slice)]
        bounds = [read.get(n.id) for s in slices for n in ast.walk(s) if isinstance(n, ast.Name)]
        if any(isinstance(bound, int) and bound < 0 for bound in bounds):
            return True
    return False


def _has_ties(value: object) -> bool:
    return isinstance(value, np.ndarray) and np.unique(value).size < value.size
