"""Runs tile operations, by what they mean and not by how TVM dispatches them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import access, barriers, layouts, pointers, products, teams
from goldtest.semantics.interpreter.tir.expressions import choose, where
from goldtest.semantics.interpreter.tir.lanes import vector_lanes
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.interpreter.tir.regions import BoundRegion
from goldtest.semantics.interpreter.tir.teams import Team
from goldtest.semantics.model import tir
from goldtest.semantics.model.tiles import TileMap, TileMatmul, TileReduce, TileStmt
from goldtest.semantics.outcome import unsupported


def _operands(m: Machine, node: TileStmt) -> tuple[Team, list[BoundRegion]]:
    """The threads that work together, and the target with the sources after it."""
    tiles = [BoundRegion.of(m, region) for region in (node.target, *node.sources)]
    is_spread = any(tile.spread for tile in tiles)
    if is_spread and node.group == 1 and not isinstance(node, TileMap):
        raise unsupported("a tile that is spread over threads, in an operation of one thread")
    team = Team(m, 1 if not is_spread and any(tile.is_private for tile in tiles) else node.group)
    for start in (start for tile in tiles if not tile.is_private for start in tile.starts):
        team.require_agreement(start, "the start of a tile")
    return team, tiles


def _map(m: Machine, node: TileMap) -> None:
    team, tiles = _operands(m, node)
    leader = next((tile for tile in tiles if tile.spread), None)
    if leader is None:
        with team.as_one():
            tiles = [BoundRegion.of(m, tile.region) for tile in tiles]
            _map_positions(m, node, tiles, np.arange(tiles[0].count))
        return
    if leader.count != tiles[0].count:
        raise unsupported(f"a broadcast of {leader.name}, which is spread over threads")
    positions, is_held = leader.held(m)
    with where(m, is_held) as any_runs:
        if any_runs:
            _map_positions(m, node, tiles, positions)


def _map_positions(m: Machine, node: TileMap, tiles: list[BoundRegion], positions: Value) -> None:
    target, *sources = tiles
    m.execution.spend(4 * len(tiles) * np.shape(positions)[-1] * m.lanes)
    for var, source in zip(node.elements, sources, strict=True):
        wanted = _broadcast(source, target)[positions]
        source.require_held(m, wanted)
        inside = source.lies_inside(wanted) if node.clips else True
        value = zero = m.arithmetic.constant(0, var.type)
        with where(m, inside) as any_runs:
            if any_runs:
                value = access.read(m, source.elements(wanted))
        m.frame.variables[var] = choose(m, inside, value, zero, var.type)
    value = m.evaluate(node.value)
    target.require_held(m, positions)
    with where(m, target.lies_inside(positions) if node.clips else True) as any_runs:
        if any_runs:
            access.write(m, target.elements(positions), value)


def _broadcast(source: BoundRegion, target: BoundRegion) -> Array:
    """For each position in the target, the one in the source."""
    positions = np.arange(source.count)
    if _squeezed(source.shape) == _squeezed(target.shape):
        return positions
    try:
        return np.broadcast_to(positions.reshape(source.shape), target.shape).ravel()
    except ValueError:
        raise unsupported(f"tiles of the shapes {source.shape} and {target.shape}") from None


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(extent for extent in shape if extent != 1)


def _collect(m: Machine, team: Team, tile: BoundRegion) -> Value:
    """Reads all of a tile, pooled."""
    m.execution.spend(4 * tile.count * m.lanes // team.size)
    if tile.spread is None:
        _refuse_private(team, tile)
        with team.as_one():
            return access.read(m, BoundRegion.of(m, tile.region).elements(np.arange(tile.count)))
    positions, is_held = tile.held(m)
    with where(m, is_held):
        value = access.read(m, tile.elements(positions))
    return team.pooled(value, tile.view.element, positions, is_held, tile.count)


def _distribute(
    m: Machine, team: Team, tile: BoundRegion, value: Value, fold: Callable[..., Value] | None
) -> None:
    """Stores a pooled value to a tile, or else its `fold` with what is there."""

    def store(target: access.Elements, new: Value) -> None:
        access.write(m, target, new if fold is None else fold(new, access.read(m, target)))

    if tile.spread is None:
        _refuse_private(team, tile)
        with team.as_one():
            store(BoundRegion.of(m, tile.region).elements(np.arange(tile.count)), value)
        return
    positions, is_held = tile.held(m)
    with where(m, is_held) as any_runs:
        if any_runs:
            store(tile.elements(positions), team.dealt(value, positions))


def _refuse_private(team: Team, tile: BoundRegion) -> None:
    if team.size > 1 and tile.is_private:
        raise unsupported(f"{tile.name}, whose layout has no threads, beside tiles that have them")


def _reduce(m: Machine, node: TileReduce) -> None:
    team, (target, source) = _operands(m, node)
    kind = target.view.element
    label = tir.Intrinsic(kind, f"a reduction of {source.name}", ())
    rows = _terms(m, node, target, source)
    value = _collect(m, team, source)
    if m.kernel is not None and source.spread and _is_across_threads(node, target):
        barriers.exchange(m, m.kernel, source.region.buffer)
    with team.as_one():
        value = products.converted(m, value, source.view.element, kind)
        value = teams.fold(m, label, node.op, value, rows)

    def accumulate(new: Value, old: Value) -> Value:
        return products.combined(m, label, node.op, kind, old, new)

    _distribute(m, team, target, value, accumulate if node.accumulates else None)


def _has_replicas(tile: BoundRegion) -> bool:
    return tile.spread is not None and bool(tile.spread.replicas)


def _is_across_threads(node: TileReduce, target: BoundRegion) -> bool:
    return node.across_threads or _has_replicas(target)


def _terms(m: Machine, node: TileReduce, target: BoundRegion, source: BoundRegion) -> Array:
    """A row for each element of the target, with the positions in the source that it folds."""
    axes = sorted({axis % len(source.shape) for axis in node.axes})
    kept = [axis for axis in range(len(source.shape)) if axis not in axes]
    positions = np.arange(source.count).reshape(source.shape).transpose(*kept, *axes)
    rows = positions.reshape(*positions.shape[: len(kept)], -1)
    if target.count == rows[..., 0].size:
        rows = rows.reshape(target.count, -1)
    elif _has_replicas(target) and source.spread is not None:
        return _slot_by_slot(_holders(m, source), target)
    elif len(target.shape) == len(source.shape) and all(
        target.shape[axis] == source.shape[axis] for axis in kept
    ):
        # The target keeps a result for each thread along the reduced axes.
        indices = np.indices(target.shape).reshape(len(target.shape), -1)
        rows = np.broadcast_to(rows[tuple(indices[kept])], (target.count, rows.shape[-1]))
    else:
        raise unsupported(f"a reduction of the shape {source.shape} to {target.shape}")
    if source.spread is None or _is_across_threads(node, target):
        return rows
    if target.spread is None or target.spread.thread_axes != source.spread.thread_axes:
        raise unsupported(f"a reduction into {target.name}, which other threads hold")
    is_own = _holders(m, source)[rows] == _holders(m, target)[:, None]
    if len(set(is_own.sum(axis=1).tolist())) > 1 or not is_own.any():
        raise unsupported(f"a reduction into {target.name}, which other threads hold")
    return np.reshape(rows[is_own], (target.count, -1))


def _holders(m: Machine, tile: BoundRegion) -> Array:
    """For each position of a tile that is spread, a number for the first thread that holds it."""
    assert tile.spread is not None
    starts = tuple(pointers.uniform(m, start, "the start of a tile") for start in tile.starts)
    fixed = BoundRegion(tile.region, tile.view, starts, tile.shape)
    return np.asarray(layouts.holder_key(tile.spread, fixed.in_buffer(np.arange(tile.count))))


def _slot_by_slot(holders: Array, target: BoundRegion) -> Array:
    """The rows that fold the `i`th element of every thread into element `i` of the target."""
    if set(np.unique(holders, return_counts=True)[1].tolist()) != {target.count}:
        raise unsupported(f"a reduction of {len(holders)} elements to the shape {target.shape}")
    return np.argsort(holders, kind="stable").reshape(-1, target.count).T


def _matmul(m: Machine, node: TileMatmul) -> None:
    team, (target, *sources) = _operands(m, node)
    kind = target.view.element
    label = tir.Intrinsic(kind, f"the product for {target.name}", ())
    a, b = (_matrix(tile, flag) for tile, flag in zip(sources, node.transposes, strict=False))
    sizes = a.shape[0], b.shape[1], a.shape[1]
    shapes = {_matrix(tile, False).shape for tile in (target, *sources[2:])}
    if b.shape[0] != a.shape[1] or shapes != {sizes[:2]}:
        raise unsupported(f"a product of the shapes {a.shape} and {b.shape} into {target.shape}")
    values = [_collect(m, team, tile) for tile in sources]

    def scaled(value: Value, factor: float) -> Value:
        constant = m.arithmetic.constant(factor, kind)
        return value if factor == 1 else products.combined(m, label, "mul", kind, value, constant)

    with team.as_one():
        pairs = zip(values, sources, strict=True)
        values = [products.converted(m, value, tile.view.element, kind) for value, tile in pairs]
        left = scaled(vector_lanes(values[0], a.ravel()), node.alpha)
        right = vector_lanes(values[1], b.ravel())
        total = scaled(values[2], node.beta) if values[2:] else m.arithmetic.constant(0, kind)
        total = products.multiply_add(m, label, kind, (left, right, total), sizes)
    _distribute(m, team, target, total, None)


def _matrix(tile: BoundRegion, is_transposed: bool) -> Array:
    """The positions of a tile, as a matrix."""
    shape = tile.shape if len(tile.shape) == 2 else _squeezed(tile.shape)
    if len(shape) != 2:
        raise unsupported(f"a matrix of the shape {tile.shape}")
    positions = np.arange(tile.count).reshape(shape)
    return positions.T if is_transposed else positions


HANDLERS: dict[type, Handler] = {TileMap: _map, TileReduce: _reduce, TileMatmul: _matmul}
