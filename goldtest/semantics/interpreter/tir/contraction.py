"""In a run in bulk, hands a large sum of products to BLAS, as one einsum."""

from __future__ import annotations

import math

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter import folds
from goldtest.semantics.interpreter.poison import Value, split
from goldtest.semantics.interpreter.tir import accumulation
from goldtest.semantics.interpreter.tir.accumulation import OpenNest
from goldtest.semantics.interpreter.tir.expressions import checked_binary
from goldtest.semantics.interpreter.tir.machine import Machine
from goldtest.semantics.interpreter.tir.nests import AccumulatingNest
from goldtest.semantics.model import tir, walk
from goldtest.semantics.outcome import unsupported

_LARGEST_FACTOR = 1 << 26
# What the ordinary way would charge for a product.
_COST_IN_ORDER = 16


def try_loop(m: Machine, loop: tir.For) -> bool:
    """Runs the nest that starts at a loop, if it is such a sum. False if it has not run."""
    if not m.execution.settings.in_bulk or m.mask is not True or m.kernel:
        return False
    found = accumulation.usable_nest(m, loop)
    if found is None:
        return False
    nest, plans = found
    factors = _factors(nest.term)
    if nest.update.op != "add" or nest.update.type.kind == "bool" or len(factors) < 2:
        return False
    if any(isinstance(plan.count, np.ndarray) for plan in plans.values()) or _is_guarded(nest):
        return False
    products = m.lanes * math.prod(plan.most for plan in plans.values())
    if _COST_IN_ORDER * products < m.execution.settings.budget:
        return False
    around = [expr for level in nest.levels for expr in walk.own_expressions(level)]
    for exprs in (nest.store.indices, *([expr] for expr in (*factors, *around))):
        size = m.lanes * math.prod(plans[each].most for each in nest.loops_of(*exprs))
        if size > _LARGEST_FACTOR:
            return False
    return accumulation.try_nest(m, nest, plans, range(plans[loop].most), _contract)


def _factors(term: tir.Expr) -> list[tir.Expr]:
    if isinstance(term, tir.Binary) and term.op == "mul":
        return _factors(term.a) + _factors(term.b)
    return [term]


def _is_guarded(nest: AccumulatingNest) -> bool:
    """Whether some of the nest's iterations may be left out."""
    return any(
        isinstance(level, tir.IfElse)
        or (isinstance(level, tir.SBlock) and level.predicate is not None)
        or (isinstance(level, tir.For) and level.thread)
        for level in nest.levels
    )


def _contract(m: Machine, opened: OpenNest) -> None:
    update, kind = opened.nest.update, opened.nest.update.type.scalar
    factors = [opened.evaluate(factor) for factor in _factors(opened.nest.term)]
    shape = np.broadcast_shapes(*(factor.shape for factor in factors))
    m.execution.spend(math.prod(shape) // folds.PRODUCTS_PER_OPERATION)
    total = None
    if all(shape[axis] == m.shape[axis] for axis in opened.summed):
        total = folds.sum_of_products(kind, factors, opened.summed)
    if total is None:
        raise unsupported("a sum that is no einsum")

    def added(before: Array) -> Value:
        terms = total.astype(before.dtype)
        after, codes = split(checked_binary(m, update, "add", kind, before, terms, None))
        if codes is not None:
            raise unsupported("a sum that overflows")
        return after

    opened.update(added)
