"""Records what Python asks of TVM's arithmetic and type inference, and the answers.

What the C++ of a pass asks is not seen. This imports no TVM, so an audited program can use it.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from goldtest.tvmapi.patches import Replacement
from goldtest.tvmapi.types import Node

#: The questions that an analyzer answers.
METHODS = (
    *("simplify", "rewrite_simplify", "canonical_simplify", "can_prove", "can_prove_equal"),
    *("try_compare", "const_int_bound", "modular_set", "int_set"),
)
#: The other questions. These may have been imported by name, so their C++ is replaced.
_FUNCTIONS = {
    "IterMapSimplify": "iter_map_simplify",
    "DetectIterMap": "detect_iter_map",
    "NormalizeToIterSum": "normalize_to_iter_sum",
    "EstimateRegionUpperBound": "estimate_region_upper_bound",
    "EstimateRegionStrictBound": "estimate_region_strict_bound",
    "DeduceBound": "deduce_bound",
    "DetectLinearEquation": "detect_linear_equation",
}
#: The name of the answers that are an expression with its inferred type.
TYPE_INFERENCE = "type inference"


@dataclass(frozen=True, eq=False)
class AnalyzerFact:
    """What an analyzer was told: `value` is the range, set or value of `variable`.

    With no variable it is a condition. `method` is the one that told it.
    """

    method: str
    variable: Node | None
    value: Node

    def replaces(self, other: AnalyzerFact) -> bool:
        """Whether an analyzer forgets the other fact if this one overrides."""
        if self.variable is None or not self.variable.same_as(other.variable):
            return False
        return self.method == "bind" or _kind(self.value) == _kind(other.value)


@dataclass(frozen=True, eq=False)
class RecordedAnswer:
    """`arguments` are those of the Python function `name`, without any analyzer.

    `facts` is None if it is not known what the analyzer takes for granted.
    """

    name: str
    arguments: tuple[Any, ...]
    result: Any
    facts: tuple[AnalyzerFact, ...] | None = ()


class AnswerRecorder:
    """Follows what analyzers are told through its hooks, and gives their answers to any `sink`."""

    def __init__(self, sink: Callable[[RecordedAnswer], None] | None = None) -> None:
        self._sink = sink
        self._analyzer: type = type(None)
        self._facts: dict[int, list[AnalyzerFact]] = {}
        self._unsigned_scopes = 0

    @contextmanager
    def listening(self, sink: Callable[[RecordedAnswer], None]) -> Iterator[None]:
        """Calls `sink` with each answer that is given within the block."""
        self._sink = sink
        try:
            yield
        finally:
            self._sink = None

    def arithmetic_hooks(self, arithmetic: Any) -> list[Replacement]:
        """What to replace in TVM's package of integer analyses."""
        analyzer, cpp = arithmetic.Analyzer, arithmetic._ffi_api
        self._analyzer = analyzer
        observers: list[Replacement] = [
            *((analyzer, name, functools.partial(self._asked, name)) for name in METHODS),
            *((cpp, key, functools.partial(self._asked, name)) for key, name in _FUNCTIONS.items()),
            (analyzer, "__init__", self._made),
            (analyzer, "clone", self._cloned),
            (analyzer, "bind", functools.partial(self._told, "bind")),
            (analyzer, "update", functools.partial(self._told, "update")),
            (analyzer, "constraint_scope", self._constrained),
            (cpp, "EnterAllowUintAsIndex", functools.partial(self._unsigned_scope, 1)),
            (cpp, "ExitAllowUintAsIndex", functools.partial(self._unsigned_scope, -1)),
        ]
        return _hooks(observers)

    def type_hooks(self, builder: type) -> list[Replacement]:
        """What to replace in Relax's class BlockBuilder."""
        return _hooks([(builder, "normalize", self._normalized), (builder, "emit", self._emitted)])

    # Each observer gets a call's result and all its arguments, and gives the result to return.

    def _made(self, result: None, analyzer: Node) -> None:
        self._facts[id(analyzer)] = []

    def _cloned(self, clone: Node, analyzer: Node) -> Node:
        self._facts.pop(id(clone), None)
        if id(analyzer) in self._facts:
            self._facts[id(clone)] = list(self._facts[id(analyzer)])
        return clone

    def _told(
        self, method: str, _: None, analyzer: Node, var: Node, value: Node, overrides: bool = False
    ) -> None:
        facts, fact = self._facts.get(id(analyzer), []), AnalyzerFact(method, var, value)
        facts[:] = [*(old for old in facts if not (overrides and fact.replaces(old))), fact]

    @contextmanager
    def _constrained(
        self, scope: AbstractContextManager[None], analyzer: Node, condition: Node
    ) -> Iterator[None]:
        facts = self._facts.get(id(analyzer), [])
        fact = AnalyzerFact("constraint_scope", None, condition)
        with scope:
            facts.append(fact)
            try:
                yield
            finally:
                facts.remove(fact)

    def _unsigned_scope(self, change: int, result: None) -> None:
        self._unsigned_scopes += change

    def _asked(self, name: str, result: Any, *arguments: Any) -> Any:
        if self._sink is not None:
            analyzers = [item for item in arguments if isinstance(item, self._analyzer)]
            others = [item for item in arguments if not isinstance(item, self._analyzer)]
            # The caller may go on to change its lists and dicts.
            copies = tuple(
                item.copy() if isinstance(item, list | dict) else item for item in others
            )
            self._sink(RecordedAnswer(name, copies, result, self._facts_of(analyzers)))
        return result

    def _facts_of(self, analyzers: Sequence[Node]) -> tuple[AnalyzerFact, ...] | None:
        facts = self._facts.get(id(analyzers[0])) if analyzers else []
        return None if facts is None or self._unsigned_scopes else tuple(facts)

    def _normalized(self, result: Node, *_: Any) -> Node:
        if self._sink is not None and _kind(result) in ("Call", "TupleGetItem"):
            self._sink(RecordedAnswer(TYPE_INFERENCE, (), result))
        return result

    def _emitted(self, variable: Node, builder: Node, *_: Any) -> Node:
        self._normalized(builder.lookup_binding(variable))
        return variable


def _hooks(observers: Sequence[Replacement]) -> list[Replacement]:
    """Wraps each of the functions that this TVM has."""
    return [
        (owner, name, _observed(vars(owner)[name], observe))
        for owner, name, observe in observers
        if name in vars(owner)
    ]


def _kind(node: Node) -> str:
    return type(node).__name__


def _observed(function: Callable[..., Any], observe: Callable[..., Any]) -> Callable[..., Any]:
    if not inspect.isfunction(function):
        return lambda *arguments: observe(function(*arguments), *arguments)
    signature = inspect.signature(function)

    @functools.wraps(function)
    def observed(*arguments: Any, **keywords: Any) -> Any:
        result = function(*arguments, **keywords)
        bound = signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        return observe(result, *bound.args)

    return observed
