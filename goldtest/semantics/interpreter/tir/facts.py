"""What can be told about a PrimFunc without running it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from goldtest.semantics.model import gpu, tir, walk
from goldtest.semantics.model.tiles import TileStmt

Name = tir.Var | tir.Buffer
_NO_LOOPS: frozenset[tir.For] = frozenset()
# Intrinsics that act on more than their operands, so that their order matters.
_EFFECTS = ("call_", "tvm_call_", "tvm_struct_set", "tvm_stack_", "tvm_storage_sync", "dma_")
_PURE_CALLS = ("call_pure_extern",)


def is_thread_loop(loop: tir.For) -> bool:
    """Whether the loop's iterations are the blocks or the threads of a kernel."""
    return loop.thread.startswith(("blockIdx.", "threadIdx.", "clusterCtaIdx."))


@dataclass
class KernelFacts:
    """`own` has the buffers that are allocated outside the kernel, and used only within it.

    Each block or thread has its own of those, as their scope says. `views` declare views of them.
    It `needs_ordering` if barriers of the whole block are not all that orders its accesses, and
    `has_waits` if its threads cannot stay in step.
    """

    loops: list[tir.For] = field(default_factory=list)
    barriers: set[str] = field(default_factory=set)
    own: list[tir.Buffer] = field(default_factory=list)
    views: list[tir.Declare] = field(default_factory=list)
    needs_ordering: bool = False
    has_waits: bool = False


class Facts:
    """The facts of one function.

    `in_order` has the loops that are not worth a try side by side. `movable` gives, for a buffer
    of a block, the innermost parallel loop around all its uses. `across_threads` gives the thread
    axes over which a block reduces, and those over which a buffer is the result of a reduction.

    Lowering guards a block that loads such a result and stores to no local buffer: along the axes
    of the reduction that have no loop around it, it runs in thread 0. `first_thread_only` has them.
    """

    def __init__(self, function: tir.PrimFunc) -> None:
        self.has_jumps = any(isinstance(s, tir.Jump) for s in walk.statements(function.body))
        self.has_fences = False
        self.has_bulk_copies = False
        #: Whether it starts or waits for asynchronous copies outside its kernels.
        self.needs_ordering = False
        self.in_order: set[tir.For] = set()
        self.kernels: dict[tir.For, KernelFacts] = {}
        self.movable: dict[tir.Buffer, tir.For] = {}
        self.across_threads: dict[tir.SBlock | tir.Buffer, frozenset[str]] = {}
        self.first_thread_only: dict[tir.SBlock, frozenset[str]] = {}
        self.volatile: set[tir.Buffer] = set()
        self.written: set[tir.Buffer] = set()
        self.indexed: set[tir.Buffer] = set()
        self.definitions: dict[tir.Var, tir.Expr] = {}
        self.sources: dict[Name, list[tir.Expr]] = defaultdict(list)

        self._loops: list[tir.For] = []
        self._kernel: KernelFacts | None = None
        self._reducing: frozenset[str] = frozenset()
        self._varies_with: dict[Name, frozenset[tir.For]] = {}
        self._contents_vary_with: dict[tir.Buffer, frozenset[tir.For]] = {}
        self._roots: dict[tir.Buffer, tir.Buffer] = {}
        self._depths: dict[tir.Buffer, int] = {}
        self._around_uses: dict[tir.Buffer, list[tir.For]] = {}
        self._of_blocks: set[tir.Buffer] = set()
        self._outer_views: list[tir.Declare] = []
        self._reduced_in_kernel: dict[tir.Buffer, frozenset[str]] = {}
        self._texts: dict[tir.Expr, str] = {}
        self._shared_sources: dict[Name, frozenset[str]] = {}
        self._statement(function.body)
        self._place_allocations()

    def root(self, buffer: tir.Buffer) -> tir.Buffer:
        """The buffer of which `buffer` is a view, as far as the text shows."""
        return self._roots.get(buffer, buffer)

    def flowing_into(self, *exprs: tir.Expr) -> set[Name]:
        """The variables and buffers whose values flow into the expressions."""
        seen: set[Name] = set()
        pending = list(exprs)
        while pending:
            for expr in walk.subexpressions(pending.pop()):
                name = expr.buffer if isinstance(expr, tir.Load) else expr
                if isinstance(name, tir.Var | tir.Buffer) and name not in seen:
                    seen.add(name)
                    root = self.root(name) if isinstance(name, tir.Buffer) else name
                    pending += self.sources.get(root, ())
        return seen

    def shared_sources(self, expr: tir.Expr) -> frozenset[str]:
        """The names of the shared buffers whose values flow into an expression."""
        found: frozenset[str] = frozenset()
        for part in walk.subexpressions(expr):
            name = part.buffer if isinstance(part, tir.Load) else part
            if isinstance(name, tir.Var | tir.Buffer):
                if name not in self._shared_sources:
                    self._shared_sources[name] = frozenset(
                        each.name
                        for each in self.flowing_into(name)
                        if isinstance(each, tir.Buffer) and each.scope.startswith("shared")
                    )
                found |= self._shared_sources[name]
        return found

    def text(self, expr: tir.Expr) -> str:
        if expr not in self._texts:
            self._texts[expr] = walk.show(expr)
        return self._texts[expr]

    def _statement(self, stmt: tir.Stmt) -> None:
        match stmt:
            case tir.For():
                self._loop(stmt)
                return
            case tir.SBlock():
                self._block(stmt)
                return
            case tir.Store():
                self._store(stmt)
            case tir.Bind():
                self._bind(stmt.var, stmt.value)
            case tir.Allocate():
                self._depths[stmt.buffer] = len(self._loops)
                if stmt.is_volatile:
                    self.volatile.add(stmt.buffer)
            case tir.Declare(data=tir.Buffer() as source):
                self._view(stmt.buffer, source, (stmt.buffer.offset,))
                if self._kernel is None:
                    self._outer_views.append(stmt)
            case tir.Declare():
                self._varies_with[stmt.buffer] = self._read(stmt.data, stmt.buffer.offset)
            case TileStmt():
                self._tile(stmt)
            case gpu.Asynchronous():
                self._read(*walk.own_expressions(stmt))
                (self._kernel or self).needs_ordering = True
                if stmt.barrier is not None or stmt.queue == gpu.BULK_QUEUE:
                    self.has_bulk_copies = True
                    self.in_order.update(self._loops)
            case _:
                self._read(*walk.own_expressions(stmt))
        if isinstance(stmt, tir.While | tir.Jump):
            self.in_order.update(self._loops)
        for inner in walk.inner_statements(stmt):
            self._statement(inner)

    def _loop(self, loop: tir.For) -> None:
        self._varies_with[loop.var] = self._read(*walk.own_expressions(loop)) | {loop}
        self.sources[loop.var] += [loop.start, loop.extent]
        outer = self._kernel
        if is_thread_loop(loop):
            if self._kernel is None:
                self._kernel = self.kernels[loop] = KernelFacts()
                self.in_order.update(self._loops)
                self._reduced_in_kernel = {}
            self._kernel.loops.append(loop)
        self._loops.append(loop)
        self._statement(loop.body)
        self._loops.pop()
        self._kernel = outer

    def _block(self, block: tir.SBlock) -> None:
        if block.predicate is not None:
            self._read(block.predicate)
        outer = self._reducing
        for axis in block.axes:
            self._bind(axis.var, axis.value)
            if axis.reduces and block.init is not None:
                threads = {loop.thread for loop in self._varies_with[axis.var]}
                self._reducing |= {name for name in threads if name.startswith("threadIdx.")}
        if self._reducing and not outer:
            self.across_threads[block] = self._reducing
        elif self._kernel is not None and self._reduced_in_kernel:
            self._find_guard(block)
        for buffer in block.allocations:
            self._depths[buffer] = len(self._loops)
            self._of_blocks.add(buffer)
        for match in block.matches:
            self._view(match.buffer, match.source, match.starts)
            self._use(match.source)
        for inner in walk.inner_statements(block):
            self._statement(inner)
        self._reducing = outer

    def _find_guard(self, block: tir.SBlock) -> None:
        statements = list(walk.statements(block))
        if any(isinstance(stmt, tir.Store) and stmt.buffer.scope == "local" for stmt in statements):
            return
        exprs = walk.subexpressions(*(e for stmt in statements for e in walk.own_expressions(stmt)))
        loaded = {self.root(expr.buffer) for expr in exprs if isinstance(expr, tir.Load)}
        axes = {name for buffer in loaded for name in self._reduced_in_kernel.get(buffer, ())}
        bound = [stmt for stmt in (*self._loops, *statements) if isinstance(stmt, tir.For)]
        self.first_thread_only[block] = frozenset(axes - {loop.thread for loop in bound})

    def _bind(self, var: tir.Var, value: tir.Expr) -> None:
        self._varies_with[var] = self._read(value)
        self.definitions[var] = value
        self.sources[var].append(value)

    def _view(self, buffer: tir.Buffer, source: tir.Buffer, starts: tuple[tir.Expr, ...]) -> None:
        self._roots[buffer] = self.root(source)
        self._varies_with[buffer] = self._read(*starts) | self._varies_with.get(source, _NO_LOOPS)

    def _store(self, store: tir.Store) -> None:
        root = self.root(store.buffer)
        place = self._read(*store.indices) | self._use(store.buffer)
        contents = self._read(store.value) | self._contents_vary_with.get(root, _NO_LOOPS)
        if store.predicate is not None:
            self._read(store.predicate)
        self._contents_vary_with[root] = contents if place <= contents else contents | place
        self.written.add(root)
        self.indexed.add(root)
        self.sources[root].append(store.value)
        if self._reducing:
            self.across_threads[root] = self._reduced_in_kernel[root] = self._reducing
        for loop in self._loops[self._depths.get(root, 0) :]:
            if loop not in place:
                self.in_order.add(loop)

    def _tile(self, stmt: TileStmt) -> None:
        exprs = walk.own_expressions(stmt)
        self._read(*exprs)
        self.sources[self.root(stmt.target.buffer)] += exprs[1:]
        self.in_order.update(self._loops)
        if self._kernel is not None and stmt.group != 1:
            self._kernel.needs_ordering = True

    def _use(self, buffer: tir.Buffer) -> frozenset[tir.For]:
        """Notes a use of `buffer`, and returns the loops with which its start moves."""
        root = self.root(buffer)
        if root in self._depths:
            around = self._around_uses.setdefault(root, list(self._loops))
            while around != self._loops[: len(around)]:
                around.pop()
        return self._varies_with.get(buffer, _NO_LOOPS)

    def _read(self, *exprs: tir.Expr) -> frozenset[tir.For]:
        """Notes what the expressions use, and returns the loops with which they vary."""
        loops = _NO_LOOPS
        for expr in walk.subexpressions(*exprs):
            if isinstance(expr, tir.Binary | tir.Const):
                continue
            match expr:
                case tir.Var():
                    loops |= self._varies_with.get(expr, _NO_LOOPS)
                case tir.Load():
                    loops |= self._use(expr.buffer)
                    self.indexed.add(self.root(expr.buffer))
                    if self._depths.get(self.root(expr.buffer), 0):
                        loops |= self._contents_vary_with.get(self.root(expr.buffer), _NO_LOOPS)
                case tir.Buffer():
                    loops |= self._use(expr)
                    self.written.add(self.root(expr))
                case tir.Let():
                    self.sources[expr.var].append(expr.value)
                case tir.Intrinsic():
                    self._intrinsic(expr)
                case tir.FunctionCall():
                    self.in_order.update(self._loops)
        return loops

    def _intrinsic(self, call: tir.Intrinsic) -> None:
        if call.name.startswith(_EFFECTS) and call.name not in _PURE_CALLS:
            self.in_order.update(self._loops)
        if call.name in gpu.IN_ORDER:
            self.in_order.update(self._loops)
        if call.name in gpu.ORDERING:
            (self._kernel or self).needs_ordering = True
        if call.name in gpu.BLOCKING and self._kernel is not None:
            self._kernel.has_waits = True
        self.has_fences |= call.name == gpu.GpuOp.FENCE.value
        match call.name, call.args:
            case "tvm_storage_sync", (tir.Text(value=scope), *_) if self._kernel is not None:
                self._kernel.barriers.add(scope)
            case "address_of", (tir.Load(buffer=buffer),):
                self.written.add(self.root(buffer))
            case "tvm_thread_allreduce", _:
                self.in_order.update(self._loops)
                loads = [arg for arg in call.args if isinstance(arg, tir.Load)]
                self.written.update(self.root(load.buffer) for load in loads)

    def _place_allocations(self) -> None:
        for buffer, around in self._around_uses.items():
            below = around[self._depths[buffer] :]
            kernels = [self.kernels[loop] for loop in below if loop in self.kernels]
            if kernels and not buffer.scope.startswith("global"):
                kernels[0].own.append(buffer)
                kernels[0].views += [v for v in self._outer_views if self.root(v.buffer) is buffer]
            parallel = [loop for loop in below if loop.kind != "serial"]
            if parallel and buffer in self._of_blocks:
                self.movable[buffer] = parallel[-1]


_known: WeakKeyDictionary[tir.PrimFunc, Facts] = WeakKeyDictionary()


def facts_of(function: tir.PrimFunc) -> Facts:
    if function not in _known:
        _known[function] = Facts(function)
    return _known[function]
