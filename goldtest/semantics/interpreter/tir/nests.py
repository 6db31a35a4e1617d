"""Recognises the loop nests that do nothing but accumulate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias
from weakref import WeakKeyDictionary

from goldtest.semantics.interpreter.arithmetic import INTEGER_FUNCTIONS
from goldtest.semantics.interpreter.mathematics import FLOAT_FUNCTIONS, FLOAT_TESTS
from goldtest.semantics.model import tir, walk

Level: TypeAlias = tir.For | tir.IfElse | tir.Bind | tir.SBlock

_PURE = frozenset([*FLOAT_FUNCTIONS, *FLOAT_TESTS, *INTEGER_FUNCTIONS, "reinterpret"])


@dataclass(frozen=True)
class AccumulatingNest:
    """`levels` lie one within another, around a `store` as in `C[i] = C[i] + term`.

    `init` stores to the same element first: it is that of the last level, or runs if `init_if`
    holds. `loaded` has the buffers of all loads but that of `C[i]`. `varies_with` gives the loops
    on which each variable of the nest depends.
    """

    levels: tuple[Level, ...]
    store: tir.Store
    update: tir.Binary
    term: tir.Expr
    init: tir.Store | None
    init_if: tir.IfElse | None
    loaded: frozenset[tir.Buffer]
    varies_with: dict[tir.Expr, frozenset[tir.For]]

    def loops_of(self, *exprs: tir.Expr) -> frozenset[tir.For]:
        """The loops of the nest with which the expressions vary."""
        return _loops_of(self.varies_with, *exprs)


_known: WeakKeyDictionary[tir.PrimFunc, dict[tir.For, AccumulatingNest | None]]
_known = WeakKeyDictionary()


def nest_at(function: tir.PrimFunc, loop: tir.For) -> AccumulatingNest | None:
    """The nest that starts at a loop of `function`, if it is one."""
    nests = _known.setdefault(function, {})
    if loop not in nests:
        nests[loop] = _recognised(loop)
    return nests[loop]


def _recognised(loop: tir.For) -> AccumulatingNest | None:
    levels, rest = _levels(loop)
    init_if: tir.IfElse | None = None
    init: tir.Stmt | None = None
    match rest:
        case (tir.IfElse(otherwise=None) as branch, tir.Store() as store):
            init_if, init = branch, branch.then
        case (tir.Store() as store,):
            pass
        case _:
            return None
    with_init = [each for each in levels if isinstance(each, tir.SBlock) and each.init is not None]
    if with_init:
        if init is not None or with_init != levels[-1:]:
            return None
        init = with_init[0].init
    if init is not None and not (isinstance(init, tir.Store) and _is_same_element(init, store)):
        return None
    update = store.value
    if not isinstance(update, tir.Binary) or not _is_same_element(store, store):
        return None
    terms = [
        b for a, b in ((update.a, update.b), (update.b, update.a)) if _is_same_element(a, store)
    ]
    if not terms:
        return None

    around = [each for each in (*levels, init_if, init) if each is not None]
    roots = [terms[0], *store.indices, *(e for each in around for e in walk.own_expressions(each))]
    exprs = list(walk.subexpressions(*roots))
    varies_with = _dependences(levels)
    if varies_with is None or not all(map(_is_pure, exprs)):
        return None
    loaded = frozenset(expr.buffer for expr in exprs if isinstance(expr, tir.Load))
    return AccumulatingNest(
        tuple(levels), store, update, terms[0], init, init_if, loaded, varies_with
    )


def _levels(stmt: tir.Stmt) -> tuple[list[Level], tuple[tir.Stmt, ...]]:
    """The statements that only bind, repeat or guard, and those that they lead to."""
    levels: list[Level] = []
    rest: tuple[tir.Stmt, ...] = (stmt,)
    while True:
        match rest:
            case (tir.Seq() as sequence, *others):
                rest = (*sequence.body, *others)
                continue
            case (tir.Bind() as level, *others):
                rest = tuple(others)
            case (tir.For(step=None) as level,) if not level.thread.startswith("vthread"):
                rest = (level.body,)
            case (tir.IfElse(otherwise=None) as level,):
                rest = (level.then,)
            case (tir.SBlock(allocations=(), matches=()) as level,):
                rest = (level.body,)
            case _:
                return levels, rest
        levels.append(level)


def _dependences(levels: list[Level]) -> dict[tir.Expr, frozenset[tir.For]] | None:
    """The loops with which each variable varies. None if the range of a loop needs a variable."""
    found: dict[tir.Expr, frozenset[tir.For]] = {}
    for level in levels:
        match level:
            case tir.For():
                if not found.keys().isdisjoint(walk.subexpressions(level.start, level.extent)):
                    return None
                found[level.var] = frozenset([level])
            case tir.Bind():
                found[level.var] = _loops_of(found, level.value)
            case tir.SBlock():
                found.update({axis.var: _loops_of(found, axis.value) for axis in level.axes})
    return found


def _loops_of(known: dict[tir.Expr, frozenset[tir.For]], *exprs: tir.Expr) -> frozenset[tir.For]:
    return frozenset(loop for expr in walk.subexpressions(*exprs) for loop in known.get(expr, ()))


def _is_pure(expr: tir.Expr) -> bool:
    if isinstance(expr, tir.Intrinsic):
        return expr.name in _PURE
    return not isinstance(expr, tir.FunctionCall | tir.Buffer)


def _is_same_element(access: tir.Expr | tir.Stmt, store: tir.Store) -> bool:
    """Whether it is a load or a store, with no predicate, of the element that `store` names."""
    if not isinstance(access, tir.Load | tir.Store) or access.predicate is not None:
        return False
    return access.buffer is store.buffer and _are_same(access.indices, store.indices)


def _are_same(first: tuple[tir.Expr, ...], second: tuple[tir.Expr, ...]) -> bool:
    return len(first) == len(second) and all(map(_is_same, first, second))


def _is_same(a: tir.Expr, b: tir.Expr) -> bool:
    match a, b:
        case tir.Const(), tir.Const():
            return a.value == b.value
        case tir.Binary(), tir.Binary() if a.op == b.op:
            pass
        case tir.Load(), tir.Load() if a.buffer is b.buffer:
            pass
        case (tir.Cast(), tir.Cast()) | (tir.Ramp(), tir.Ramp()):
            pass
        case _:
            return a is b
    return a.type is b.type and _are_same(walk.operands(a), walk.operands(b))
