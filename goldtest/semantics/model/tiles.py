"""Operations on regions of buffers, which a group of threads does together."""

from __future__ import annotations

from dataclasses import dataclass

from goldtest.semantics.model import tir

#: The size of the group that has all threads of a block.
WHOLE_BLOCK = 0


@dataclass(frozen=True, eq=False, slots=True)
class TileRegion:
    buffer: tir.Buffer
    starts: tuple[tir.Expr, ...]
    extents: tuple[tir.Expr, ...]


@dataclass(frozen=True, eq=False, slots=True)
class TileStmt(tir.Stmt):
    """Each run of `group` threads reads all of the `sources`, and then writes `target`.

    Which thread touches which element is open, unless the layout of an operand says so.
    """

    group: int
    target: TileRegion
    sources: tuple[TileRegion, ...]


@dataclass(frozen=True, eq=False, slots=True)
class TileMap(TileStmt):
    """Stores `value` to each element, with `elements` bound to those of the sources.

    A source has the target's shape but for axes of extent 1, or broadcasts to it. If it `clips`,
    what lies outside a source's buffer is 0, and what lies outside the target's is not stored.
    """

    elements: tuple[tir.Var, ...]
    value: tir.Expr
    clips: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class TileReduce(TileStmt):
    """Folds the one source over `axes` with the binary `op`, and the target too if `accumulates`.

    Of a source that is spread over threads, each thread folds only what it holds, unless the
    fold is `across_threads` or the target has replicas.
    """

    op: str
    axes: tuple[int, ...]
    accumulates: bool
    across_threads: bool


@dataclass(frozen=True, eq=False, slots=True)
class TileMatmul(TileStmt):
    """Stores `alpha * A @ B + beta * C`, in the target's type. The sources are A, B and maybe C."""

    transposes: tuple[bool, bool]
    alpha: float
    beta: float
