"""Runs the GPU tests of TVM's tile language on the interpreter, with their own assertions.

    python benchmarks/tirx_gpu_tests.py run TVM/tests/python/tirx KEPT [--rows N] [PYTEST OPTION...]
    python benchmarks/tirx_gpu_tests.py barriers KEPT [--stand-in] [NAME...]

`run` needs the TVM that the tests were written for. Of each test function that is marked `gpu` it
takes the first row, or the middle or last if that calls no kernel, or else N rows. It pretends that
there is a Blackwell, and makes each compiled function an interpretation: once as written, and once
after LowerTIRx. A test counts as passed only if it calls a kernel. The kernels are kept in the
folder KEPT, with their arguments.
With `--stand-in`, the generated CUDA runs on the CPU instead.

`barriers` removes each barrier, wait and proxy fence of the kept kernels in turn, and lists those
whose loss is not reported. With `--stand-in` it takes only the lowered kernels, and has the race
detector of the CUDA stand-in, which shares no code with the interpreter, judge each loss too.
"""

from __future__ import annotations

import argparse
import dataclasses
import functools
import pickle
import statistics
import time
from collections import Counter, defaultdict
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tvm
import tvm.testing

from goldtest.engine.run import run as run_job
from goldtest.executors.base import Job
from goldtest.executors.interpreter import why_not_run
from goldtest.failure import Span, Unsupported, Verdict
from goldtest.semantics import faults, model
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.model import gpu, tir, walk
from goldtest.semantics.model.gpu import GpuOp
from goldtest.semantics.outcome import Faulted, Finished, InterpreterSettings, NotInterpreted, Site
from goldtest.tvmapi.host import host_nodes
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.ir.to_model import to_model, underlined
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.runtime.pipelines import Pipelines

STAGES = ("written", "lowered")
STAND_IN = "stand-in"
TIRX = Pipelines(tir="tirx")
BLACKWELL = {"kind": "cuda", "arch": "sm_100a"}
NEED_A_DEVICE = ("codegen_nvshmem.", "iket_profiler.", "bench_utils.")
NAME = pytest.StashKey[str]()
WAITS = {"tvm_storage_sync", *gpu.BLOCKING}
WAITS |= {op.value for op in (GpuOp.SYNC_GROUP, GpuOp.WAIT, GpuOp.PROXY_FENCE)}


class NoResult(BaseException):
    """Ends a test with an outcome and a reason. No `except Exception` of the test's catches it."""


@dataclasses.dataclass
class Call:
    module_json: str
    arguments: list
    seconds: float


class Interpreted:
    """Stands for what `tvm.compile` gives. TVM builds only if the test asks for the source."""

    def __init__(self, plugin, mod, target=None, **options):
        self._plugin, self._options = plugin, options
        self._written = mod if isinstance(mod, tvm.IRModule) else tvm.IRModule({"main": mod})
        self._target = tvm.target.Target(target or tvm.target.Target.current())
        with self._target:
            bound = tvm.tirx.transform.BindTarget(self._target.with_host("llvm"))(self._written)
            self._lowered = tvm.tirx.transform.LowerTIRx()(bound)

    @functools.cached_property
    def mod(self):
        return self._plugin.compile(self._written, self._target, **self._options).mod

    def __getitem__(self, name):
        return self

    def __call__(self, *values):
        if self._plugin.stage == STAND_IN:
            return self._call_on_the_stand_in(values)
        module = self._lowered if self._plugin.stage == "lowered" else self._written
        arguments = [v.numpy() if isinstance(v, tvm.runtime.Tensor) else v for v in values]
        started = time.process_time()
        ending = run(to_model(module), arguments)
        seconds = time.process_time() - started
        self._plugin.calls.append(Call(tvm.ir.save_json(module), arguments, seconds))
        if isinstance(ending, Faulted):
            raise NoResult("accused", ending.message)
        if not isinstance(ending, Finished):
            is_a_bug = isinstance(ending, NotInterpreted) and ending.internal
            raise NoResult("unsupported", ending.internal if is_a_bug else why_not_run(ending))
        for value, after in zip(values, ending.arguments, strict=True):
            if isinstance(value, tvm.runtime.Tensor):
                value.copyfrom(after)

    def _call_on_the_stand_in(self, values):
        (name,) = modules.function_names(self._written)
        signature = signatures.read(self._written, name)
        job = Job(self._written, name, signature, self._target, Span("", 1), pipelines=TIRX)
        given = dict(zip(signature.parameters, values, strict=True))
        tensors = {key: v for key, v in given.items() if isinstance(v, tvm.runtime.Tensor)}
        arguments = given | {key: tensor.numpy() for key, tensor in tensors.items()}
        self._plugin.calls.append(None)
        try:
            with self._target, mock.patch.object(tvm, "compile", self._plugin.compile):
                outcome = run_job(job, arguments)
        except Verdict as verdict:
            kind = "unsupported" if isinstance(verdict, Unsupported) else "accused"
            raise NoResult(kind, " ".join(str(verdict).split())[:300]) from None
        if outcome.faults:
            raise NoResult("accused", outcome.faults[0].message)
        for key, tensor in tensors.items():
            tensor.copyfrom(outcome.values[key])


def run(module: model.Module, arguments):
    (name,) = module.functions
    settings = InterpreterSettings(barriers=BarrierHistory(never="the pipeline is tirx"))
    return interpret(module, name, arguments, settings)


class OnTheInterpreter:
    """The pytest plugin."""

    def __init__(self, kept: Path, rows: int, stages):
        self.kept, self.rows, self.compile = kept, rows, tvm.compile
        self.stage, self.calls = "", []
        self.outcomes = {stage: {} for stage in stages}

    def pytest_configure(self):
        make_target = tvm.target.Target.__init__

        def make_blackwell(target, settings, host=None):
            make_target(target, BLACKWELL if settings == "cuda" else settings, host)

        tvm.target.Target.__init__ = make_blackwell
        tvm.compile = functools.partial(Interpreted, self)
        tvm.cuda = tvm.cpu
        tvm.testing.env.has_cuda = lambda: True
        tvm.testing.env._cuda_compute_version = lambda: (10, 0)
        tvm.testing.run_with_gpu_lock = lambda function, *args, **kw: function(*args, **kw)

    def pytest_generate_tests(self, metafunc):
        metafunc.parametrize("_stage", list(self.outcomes), indirect=True)

    @pytest.fixture(autouse=True)
    def _stage(self, request):
        self.stage, self.calls = request.param, []
        np.random.seed(0)
        if hasattr(request.module, "_get_sm_version"):
            request.module._get_sm_version = lambda: 100

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        functions = defaultdict(list)
        for item in items:
            if item.get_closest_marker("gpu"):
                functions[name_of(item), item.callspec.params["_stage"]].append(item)
        items.clear()
        for (name, _), rows in functions.items():
            count = 3 if self.rows == 1 else self.rows
            for row in np.unique(np.linspace(0, len(rows) - 1, count).astype(int)):
                rows[row].stash[NAME] = name if self.rows == 1 else f"{name}.{row}"
                items.append(rows[row])
                for node in rows[row].listchain():
                    node.own_markers[:] = [m for m in node.own_markers if "skip" not in m.name]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        name, outcomes = item.stash[NAME], self.outcomes[self.stage]
        if name.startswith(NEED_A_DEVICE):
            outcomes[name] = "needs a device", ""
        if name in outcomes and outcomes[name][0] != "calls no kernel":
            pytest.skip()
        try:
            yield
            outcome = ("passed", "") if self.calls else ("calls no kernel", "")
        except NoResult as stop:
            outcome = stop.args
        except (Exception, pytest.skip.Exception, pytest.fail.Exception) as error:
            words = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
            outcome = ("disagrees" if self.calls else "calls no kernel", words)
        outcomes[name] = outcome
        if self.stage == STAND_IN:
            return
        folder = self.kept / outcome[0].replace(" ", "_")
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in self.kept.glob(f"*/{name}.{self.stage}"):
            earlier.unlink()
        (folder / f"{name}.{self.stage}").write_bytes(pickle.dumps(self.calls))


def name_of(item) -> str:
    return f"{item.path.stem.removeprefix('test_')}.{item.originalname.removeprefix('test_')}"


def run_tests(tests: Path, kept: Path, rows: int, stages, options: list[str]) -> None:
    plugin = OnTheInterpreter(kept, rows, stages)
    quiet = ["-qq", "--tb=line", "-p", "no:cacheprovider", "-W", "ignore"]
    pytest.main([str(tests), "--continue-on-collection-errors", *quiet, *options], [plugin])
    for stage, outcomes in plugin.outcomes.items():
        for name, (outcome, reason) in sorted(outcomes.items(), key=lambda pair: pair[1]):
            if outcome != "passed":
                print(f"{stage} {outcome}: {name}: {reason}")
    for stage, outcomes in plugin.outcomes.items():
        counts = Counter(outcome for outcome, _ in outcomes.values())
        print(f"{stage}, {len(outcomes)} tests:", dict(counts.most_common()))


def is_a_wait(stmt: tir.Stmt) -> bool:
    return isinstance(stmt, tir.Evaluate) and getattr(stmt.value, "name", "") in WAITS


def without(node, unwanted: tir.Stmt):
    """A copy of a function or a statement that lacks one statement."""
    if node is unwanted:
        return tir.Seq(node.number, ())
    if isinstance(node, tuple):
        return tuple(without(item, unwanted) for item in node)
    if not isinstance(node, tir.Stmt | tir.PrimFunc):
        return node
    names = [field.name for field in dataclasses.fields(node)]
    return dataclasses.replace(node, **{n: without(getattr(node, n), unwanted) for n in names})


def on_the_stand_in(module, wait: tir.Stmt, arguments) -> str:
    """Whether the generated CUDA is faulty without a statement."""
    (name,) = modules.function_names(module)
    converter = host_nodes().converter()
    converter.function(name, module[name])
    unwanted = converter.statements[wait.number]

    def dropped(stmt):
        return tvm.tirx.Evaluate(0) if stmt.same_as(unwanted) else None

    body = tvm.tirx.stmt_functor.ir_transform(module[name].body, dropped, None)
    edited = tvm.IRModule({name: module[name].with_body(body)})
    signature, target = signatures.read(edited, name), tvm.target.Target(BLACKWELL, host="llvm")
    job = Job(edited, name, signature, target, Span("", 1), pipelines=TIRX, sanitize=True)
    try:
        with target:
            outcome = run_job(job, dict(zip(signature.parameters, arguments, strict=True)))
    except Verdict as verdict:
        return "cannot run it" if isinstance(verdict, Unsupported) else "finds a fault"
    return "finds a fault" if outcome.faults else "finds none"


def remove_barriers(kept: Path, names: list[str], stand_in: bool) -> None:
    counts, seconds = Counter(), []
    for path in sorted((kept / "passed").glob("*.lowered" if stand_in else "*")):
        if names and not any(name in path.name for name in names):
            continue
        call = pickle.loads(path.read_bytes())[0]
        seconds.append(call.seconds)
        module = tvm.ir.load_json(call.module_json)
        ((name, function),) = to_model(module).functions.items()
        for rank, wait in enumerate(filter(is_a_wait, walk.statements(function.body))):
            ending = run(model.Module({name: without(function, wait)}), call.arguments)
            verdict = "reported" if faults.is_defect(ending) else "not reported"
            if stand_in:
                verdict += f", and the stand-in {on_the_stand_in(module, wait, call.arguments)}"
            counts[verdict] += 1
            print(f"{path.name}, wait {rank}: {verdict}", flush=True)
            if not faults.is_defect(ending):
                print(underlined(module, Site(name, wait.number)), end="\n\n")
    print(f"{len(seconds)} kernels:", dict(counts))
    print(f"CPU seconds for one: median {statistics.median(seconds):.3f}, most {max(seconds):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    running, removing = commands.add_parser("run"), commands.add_parser("barriers")
    running.add_argument("tests", type=Path)
    running.add_argument("kept", type=Path)
    running.add_argument("--rows", type=int, default=1)
    running.add_argument("--stand-in", action="store_true")
    removing.add_argument("kept", type=Path)
    removing.add_argument("--stand-in", action="store_true")
    arguments, rest = parser.parse_known_args()
    if arguments.command == "run":
        stages = (STAND_IN,) if arguments.stand_in else STAGES
        run_tests(arguments.tests, arguments.kept, arguments.rows, stages, rest)
    else:
        remove_barriers(arguments.kept, rest, arguments.stand_in)


if __name__ == "__main__":
    main()
