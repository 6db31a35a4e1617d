"""The list of mutators, in the order in which they are tried: those that gain most come first."""

from goldtest.diagnose.reduce.mutators import (
    bindings,
    expressions,
    functions,
    loops,
    schedules,
    sizes,
    spelling,
    statements,
    steps,
)
from goldtest.diagnose.reduce.mutators.base import Mutator
from goldtest.diagnose.reduce.symptom import Symptom

MUTATORS: tuple[Mutator, ...] = (
    steps.DropSteps(),
    steps.DropCode(),
    schedules.DropPrimitives(),
    functions.DropFunctions(),
    spelling.DropInferred(),
    bindings.ReturnEarlier(),
    bindings.BindingsToParameters(),
    bindings.ConstantsToParameters(),
    bindings.BypassBindings(),
    functions.KeepOneFunction(),
    statements.AllocationsToParameters(),
    sizes.CapSizes(),
    sizes.CapLoops(),
    statements.DropStatements(),
    functions.DropParameters(),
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


def for_case(symptom: Symptom, fault_of_input: str) -> list[Mutator]:
    """The mutators that cannot turn this failure into another of the same kind."""
    chosen = list(MUTATORS)
    if symptom.is_about_resources:
        chosen = [mutator for mutator in chosen if not mutator.lessens_work]
    if fault_of_input:
        # These can make a buffer too small for a loop, which would pass for the same fault.
        chosen = [m for m in chosen if not isinstance(m, sizes.CapSizes | sizes.ShrinkNumbers)]
    return chosen
