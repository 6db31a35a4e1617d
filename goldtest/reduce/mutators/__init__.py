"""The list of mutators, in the order in which they are tried: those that gain most come first."""

from goldtest.bug import Bug
from goldtest.reduce.mutators import (
    bindings,
    expressions,
    functions,
    loops,
    onnx_graphs,
    schedules,
    sizes,
    spelling,
    statements,
    steps,
)
from goldtest.reduce.mutators.base import Mutator

MUTATORS: tuple[Mutator, ...] = (
    steps.DropSteps(),
    steps.IgnoreResults(),
    steps.DropCode(),
    onnx_graphs.DropNodes(),
    onnx_graphs.WeightsToInputs(),
    schedules.DropPrimitives(),
    functions.DropFunctions(),
    spelling.DropInferred(),
    bindings.KeepHalf(),
    bindings.ReturnEarlier(),
    bindings.BindingsToParameters(),
    bindings.ConstantsToParameters(),
    bindings.BypassBindings(),
    functions.KeepOneFunction(),
    sizes.CapSizes(),
    statements.AllocationsToParameters(),
    statements.DropStatements(),
    functions.DropParameters(),
    sizes.CapLoops(),
    steps.DropDirectives(),
    schedules.BypassPrimitives(),
    functions.UnwrapFunction(),
    spelling.PlainIntegers(),
    loops.DropLoops(),
    statements.UnwrapStatements(),
    sizes.DropAxes(),
    sizes.Resize(),
    expressions.SimplifyExpressions(),
    expressions.DropKeywords(),
    bindings.InlineBindings(),
    sizes.ShrinkNumbers(),
    spelling.PositionalTypes(),
)

# These run once at the end: names and generated values go together, so they are left alone so far.
FINISHERS: tuple[Mutator, ...] = (spelling.ShortNames(),)


def for_case(bug: Bug, is_defined: bool, is_faulty: bool) -> list[Mutator]:
    """The mutators that cannot turn this failure into another of the same kind.

    An input that is neither defined nor faulty could not be interpreted, most often for its size.
    """
    chosen = list(MUTATORS)
    if not is_defined and not is_faulty:
        chosen.insert(0, sizes.CapSizes())
    if bug.is_about_resources:
        chosen = [mutator for mutator in chosen if not mutator.lessens_work]
    if is_faulty:
        # These can make a buffer too small for a loop, which would pass for the same fault.
        chosen = [m for m in chosen if not isinstance(m, sizes.CapSizes | sizes.ShrinkNumbers)]
    return chosen
