"""The interface of an executor, and the parts that executors share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

from goldtest.executors.names import INTERPRETER
from goldtest.failure import Failed, Failure, Kind, Span, Unsupported
from goldtest.numeric.references import Outcome
from goldtest.numeric.signature import Signature
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.suite import NamedTarget
from goldtest.tvmapi.passes.context import Settings
from goldtest.tvmapi.runtime import devices, targets
from goldtest.tvmapi.runtime.build import Built, c_compiler, compile_module, load, needs_compiler
from goldtest.tvmapi.runtime.driving import DrivenProgram, Driver
from goldtest.tvmapi.runtime.nvidia import CudaForm
from goldtest.tvmapi.runtime.pipelines import DEFAULTS, Pipelines
from goldtest.tvmapi.runtime.program import Program
from goldtest.tvmapi.types import Device, Module, Target

NO_COMPILER = "there is no C++ compiler; install g++, or set CXX"
SANITIZERS = {"opencl": "oclgrind", "cuda": "cuda_on_cpu", "metal": "metal_on_cpu"}


@dataclass(frozen=True)
class Job:
    """One function to build and run.

    In messages, `subject` names the module and `step` is the one that made it. `context` is the
    PassContext of the build, and `named` the target's table in goldtest.toml. `real_device`
    rules out running cuda or metal on the CPU. With no `target` the interpreter runs the job,
    within `budget` operations. A `driver` calls the module's functions itself, in place of one call
    of `func`. `barriers` has what the steps and the build say of the module's barriers.
    """

    module: Module
    func: str
    signature: Signature
    target: Target | None
    span: Span
    subject: str = ""
    step: str | None = None
    context: Settings | None = None
    via: str = "jit"
    vm: str = "bytecode"
    pipelines: Pipelines = DEFAULTS
    sanitize: bool = False
    real_device: bool = False
    named: NamedTarget | None = None
    seconds: float = 120
    budget: int | None = None
    driver: Driver | None = None
    barriers: BarrierHistory = field(default_factory=BarrierHistory)

    @property
    def kind(self) -> str:
        return INTERPRETER if self.target is None else targets.kind_of(self.target)

    @property
    def feature(self) -> str:
        """What the job needs above all."""
        if self.via == "rpc":
            return "rpc"
        if self.sanitize:
            return SANITIZERS.get(self.kind, self.kind)
        return self.kind

    @property
    def places(self) -> list[tuple[str, int]]:
        """The kind and number of each device that it runs on."""
        return (
            devices.places(self.module, self.target) if self.signature.relax else [(self.kind, 0)]
        )


@dataclass(frozen=True)
class Runner:
    """A loaded function. `device` says what runs it, for the report."""

    device: str
    call: Callable[[Mapping[str, object]], Outcome]


class Executor(Protocol):
    """A module in this package. What its `build` makes is for its own `start` alone."""

    def unavailable(self, kind: str) -> str | None:
        """Why this cannot run here and what to install, or None if it can."""

    def describe(self, kind: str) -> str:
        """What would run it."""

    def build(self, job: Job) -> object:
        """Prepares the job, which needs no device. Raises what TVM raises."""

    def start(self, job: Job, built: Any) -> AbstractContextManager[Runner]:
        """Links and loads what `build` gave, and holds the device. Raises Unsupported."""


def plain_build(job: Job, cuda_form: CudaForm = "cubin") -> Built:
    """Builds as `tvm.compile` does."""
    built = compile_module(job.module, job.target, job.func, job.vm, job.pipelines, cuda_form)
    require_kernel(built, job.target, job.span)
    return built


def require_kernel(built: Built, target: Target, span: Span) -> None:
    """Raises Failed if a build for a GPU would leave the GPU idle."""
    if targets.is_gpu(target) and not built.has_kernel:
        message = f"the build for {targets.kind_of(target)} holds no kernel, only host code"
        hint = "bind a loop to blockIdx or threadIdx"
        raise Failed(Failure(Kind.BUILD, message, span, hint=hint))


def require(reason: str | None, feature: str) -> None:
    """Raises Unsupported if there is a reason not to run what was compiled."""
    if reason is not None:
        raise Unsupported(f"compiled, not run: {reason}", feature)


def local_program(
    job: Job, built: Built, stand_in: Callable[[int], Device] | None = None
) -> Program | DrivenProgram:
    """Loads into this process. `stand_in` gives what replaces each device of the job's kind."""
    require(targets.foreign(job.target), job.kind)
    placed = []
    for kind, index in job.places:
        if stand_in and kind == job.kind:
            placed.append(stand_in(index))
        else:
            require(devices.missing(kind, index), kind)
            placed.append(devices.local(kind, index))
    if job.via == "export" or needs_compiler(built):
        require(None if c_compiler() else NO_COMPILER, "c")
    module = load(built, export=job.via == "export")
    if job.driver is not None:
        return DrivenProgram(module, job.module, placed, job.driver)
    return Program(module, built.symbol, job.signature, placed, devices.local("llvm", 0))
