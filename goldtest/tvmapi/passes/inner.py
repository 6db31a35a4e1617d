"""Follows the passes that one step runs, as a Sequential or a pipeline does."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import tvm_ffi

from goldtest.tvmapi.host import host
from goldtest.tvmapi.passes import catalog
from goldtest.tvmapi.types import Module, Node

_SEQUENTIAL = "sequential"
OWN_CODE = "the step's own code"


@dataclass
class _PassRun:
    """One run of a pass. `after` is None until it has ended."""

    name: str
    before: Module
    after: Module | None = None
    children: list[_PassRun] = field(default_factory=list)


class PassTree:
    """Hears of the passes that run on `module`. `announce` is told each one's name as it starts.

    `own_name` is the step's name as a pass, if it is one. TVM's named passes are not looked into.
    """

    def __init__(self, module: Module, own_name: str, announce: Callable[[str], None]) -> None:
        self._root = _PassRun(OWN_CODE, module.clone())
        self._own_name = own_name
        self._announce = announce
        self._open = [self._root]
        self._depth_in_leaf = 0

    def instrument(self) -> Node:
        """The instrument to put into the step's PassContext."""
        return _instrument_class()(self)

    @property
    def running(self) -> str:
        """The innermost pass that has started and not ended; empty if that is the step itself."""
        names = [run.name for run in self._open[1:] if run.name != _SEQUENTIAL]
        return names[-1] if names and names[-1] != self._own_name else ""

    def start(self, name: str, module: Module) -> None:
        if self._open[-1].name in _leaf_names():
            self._depth_in_leaf += name == self._open[-1].name
            return
        run = _PassRun(name, module.clone())
        self._open[-1].children.append(run)
        self._open.append(run)
        self._announce(self.running)

    def end(self, name: str, module: Module) -> None:
        if self._open[-1].name in _leaf_names():
            if name != self._open[-1].name:
                return
            if self._depth_in_leaf:
                self._depth_in_leaf -= 1
                return
        # A pass whose exception was caught has never ended.
        while len(self._open) > 1:
            run = self._open.pop()
            if run.name == name:
                run.after = module.clone()
                break
        self._announce(self.running)

    def changes(self, output: Module | None) -> list[tuple[str, Module]]:
        """Each inner pass that changed the module, with what it made.

        The last module is `output`, which is None if the step has raised.
        """
        self._root.after = output
        made = []
        counts: Counter[str] = Counter()
        for name, module in _changes(self._root):
            counts[name] += 1
            if name == self._own_name:
                name = OWN_CODE
            made.append((name if counts[name] < 2 else f"{name} (change {counts[name]})", module))
        return made if any(name != OWN_CODE for name, _ in made) else []


def _changes(run: _PassRun) -> list[tuple[str, Module]]:
    """Leaves out passes that ran on some other module than the one that is handed along."""
    made = []
    current = run.before
    for child in run.children:
        if _is_same(child.before, current):
            made += _changes(child)
            current = current if child.after is None else child.after
    if run.after is not None and not _is_same(run.after, current):
        made.append((run.name, run.after))
    return made


def _is_same(first: Module, second: Module) -> bool:
    return bool(tvm_ffi.structural_equal(first, second, True))


def is_leaf(name: str) -> bool:
    """Whether a pass of this name is one of TVM's own, which RUN could name."""
    return name in _leaf_names()


@functools.cache
def _leaf_names() -> frozenset[str]:
    full = catalog.catalog()
    return frozenset([*full, *(name.partition(".")[2] for name in full)])


@functools.cache
def _instrument_class() -> Callable[[PassTree], Node]:
    class TreeInstrument:
        def __init__(self, tree: PassTree) -> None:
            self.tree = tree

        def run_before_pass(self, mod: Module, info: Node) -> None:
            self.tree.start(str(info.name), mod)

        def run_after_pass(self, mod: Module, info: Node) -> None:
            self.tree.end(str(info.name), mod)

    made: Callable[[PassTree], Node] = host.pass_instrument(TreeInstrument)
    return made
