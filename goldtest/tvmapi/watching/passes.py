"""Records each pass that changes a module, also inside a Sequential or a build.

TVM tells a PassContext's instruments of every pass. Ours is in the context only while a pass
runs, and is put there in a way that the program's own instruments do not hear of.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from goldtest.tvmapi.types import Module, Node, Pass, PassContext, PassInfo
from goldtest.tvmapi.watching import saving
from goldtest.tvmapi.watching.factories import FactoryWatcher
from goldtest.tvmapi.watching.journal import Journal, program_place
from goldtest.tvmapi.watching.records import MILESTONES, PassRecipe, RecordedCall


@dataclass
class _OpenPass:
    """A pass that has started. `current` is its module, as the passes that it ran have left it.

    That is None for a pass inside one of TVM's named passes, which is judged only as a whole.
    `changed` names the passes in it that changed a module, and `aside` those of them that did not
    take `current`.
    """

    info: PassInfo
    recipe: PassRecipe | None
    current: Module | None
    continues_parent: bool = False
    changed: set[str] = field(default_factory=set)
    aside: set[str] = field(default_factory=set)

    @property
    def is_named(self) -> bool:
        """Whether it is one of TVM's own passes, and no pipeline."""
        recipe = self.recipe
        return recipe is not None and recipe.definition is None and recipe.name[0].isupper()

    @property
    def name(self) -> str:
        """As in `relax.FuseOps`. What TVM's passes call themselves is less regular."""
        if self.recipe is None or not self.is_named:
            return str(self.info.name)
        package, part, *_ = self.recipe.module.split(".")
        return f"{'tl' if package == 'tilelang' else part}.{self.recipe.name}"


class _OpenPasses(threading.local):
    def __init__(self) -> None:
        self.stack: list[_OpenPass] = []


class PassWatcher:
    """Hooks into the module `ir.transform` of a TVM."""

    def __init__(self, transform: ModuleType, journal: Journal, factories: FactoryWatcher) -> None:
        self._transform = transform
        self._package = transform.__name__.partition(".")[0]
        self._journal = journal
        self._factories = factories
        self._open = _OpenPasses()
        self._lock = threading.Lock()
        self._users: Counter[int] = Counter()

    def watch(self) -> None:
        self._transform.Pass.__call__ = self._apply(self._transform.Pass.__call__)

    def _apply(self, call: Callable[..., Module]) -> Callable[..., Module]:
        @functools.wraps(call)
        def wrapper(pass_: Pass, /, *args: Any, **kwargs: Any) -> Module:
            __tracebackhide__ = True
            depth = len(self._open.stack)
            try:
                with self._listening_to(self._transform.PassContext.current()):
                    return call(pass_, *args, **kwargs)
            finally:
                del self._open.stack[depth:]  # A pass that raises never ends.

        return wrapper

    @contextmanager
    def _listening_to(self, context: PassContext) -> Iterator[None]:
        """Keeps our instrument in a context, which several threads and nested passes may use."""
        address = context.__chandle__()
        with self._lock:
            self._users[address] += 1
            if not any(map(self._instrument.same_as, context.instruments)):
                _set_instruments(context, [*context.instruments, self._instrument])
        try:
            yield
        finally:
            with self._lock:
                self._users[address] -= 1
                if not self._users[address]:
                    del self._users[address]
                    own = [
                        each for each in context.instruments if not self._instrument.same_as(each)
                    ]
                    _set_instruments(context, own)

    @functools.cached_property
    def _instrument(self) -> Node:
        class AuditInstrument:
            run_before_pass = staticmethod(self._start)
            run_after_pass = staticmethod(self._end)

        # apache-tvm-tirx has the decorator beside the passes.
        instrument = sys.modules.get(f"{self._package}.ir.instrument", self._transform)
        return instrument.pass_instrument(AuditInstrument)()

    def _start(self, module: Module, info: PassInfo) -> None:
        stack = self._open.stack
        started = _OpenPass(info, self._factories.recipe_of(info), None)
        if not stack:
            started.current = module.clone()
        elif stack[-1].current is not None and not stack[-1].is_named:
            started.current = module.clone()
            started.continues_parent = not saving.is_changed(stack[-1].current, module)
        stack.append(started)

    def _end(self, module: Module, info: PassInfo) -> None:
        stack = self._open.stack
        # C++ may have caught the exception of an inner pass.
        while stack and not stack[-1].info.same_as(info):
            stack.pop()
        if not stack or (ended := stack.pop()).current is None:
            return
        output = module.clone()
        names = {ended.name, str(info.name)}
        if saving.is_changed(ended.current, output):
            ended.changed |= names
            call = RecordedCall(
                ended.name,
                program_place(),
                names=tuple(sorted(names | ended.aside)),
                recipe=ended.recipe,
                environment=saving.save_value(self._journal.spool, self._environment()),
            )
            self._journal.write(self._journal.with_modules(call, ended.current, output))
        if info.name in MILESTONES:
            self._journal.note_milestone(str(info.name), output)
        if not stack:
            return
        stack[-1].changed |= ended.changed
        if ended.continues_parent:
            stack[-1].current = output
        else:
            stack[-1].aside |= ended.changed

    def _environment(self) -> tuple[int, dict[str, Any], Any]:
        context = self._transform.PassContext.current()
        config = {str(key): value for key, value in context.config.items()}
        target = sys.modules[f"{self._package}.target"].Target.current(allow_none=True)
        return int(context.opt_level), config, target


def _set_instruments(context: PassContext, instruments: list[Node]) -> None:
    """Sets the field. `override_instruments` would make each instrument exit and enter again."""
    fields = type(context).__tvm_ffi_type_info__.fields
    next(each for each in fields if each.name == "instruments").setter(context, instruments)
