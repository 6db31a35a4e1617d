"""Runs a case's EVAL lines, once for all the tests that look at them."""

from __future__ import annotations

from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from goldtest.case import values
from goldtest.case.view import CaseView
from goldtest.failure import Failure, Kind, Verdict
from goldtest.syntax import nodes
from goldtest.tvmapi.answers.recorder import RecordedAnswer
from goldtest.tvmapi.compare.values import plain, same
from goldtest.tvmapi.passes import context
from goldtest.tvmapi.printing.values import ValueWriter, shown


@dataclass
class EvaluatedLine:
    """What came of one line.

    `error` is what the left side raised, and `slip` is set if that is the test's own fault.
    `bad_value` says why the right side has no value, or none that can be compared. If the line
    does not hold, `actual` and `expected` show its values, and in an update `source` is the actual
    one as Python, if it can be written. `answers` are those that TVM gave meanwhile.
    """

    line: nodes.Eval
    error: BaseException | None = None
    slip: Failure | None = None
    bad_value: Failure | None = None
    is_equal: bool = False
    actual: str = ""
    expected: str = ""
    source: str | None = None
    answers: list[RecordedAnswer] = field(default_factory=list)


def evaluations(view: CaseView) -> list[EvaluatedLine]:
    """Runs the lines in order, after any steps, under the case's CONFIG and TARGET."""

    def evaluate_all() -> list[EvaluatedLine]:
        # Were the steps left to other tests, a line's value could depend on which are selected.
        if view.case.steps or view.case.execs:
            _ = view.steps.applied
        environment = view.steps.environment
        with context.pass_context(view.steps.settings), environment.target or nullcontext():
            return [_evaluated(view, line) for line in view.case.evals]

    return view.shared.once("evaluations", evaluate_all)


def _evaluated(view: CaseView, line: nodes.Eval) -> EvaluatedLine:
    namespace, span = view.code.namespace, line.expression.span
    view.monitor.doing("evaluating an EVAL line", span)
    done, value = EvaluatedLine(line), None
    with view.code.answers.listening(done.answers.append):
        try:
            value = plain(values.run(line.expression, namespace))
        except (KeyboardInterrupt, Verdict):
            raise
        except BaseException as error:  # sys.exit() and pytest.fail() raise no Exception.
            done.error = error
            if values.is_own_error(error, span):
                done.slip = values.explain(Kind.MISTAKE, "", error, span, namespace)
        if isinstance(line.expected, nodes.Value):
            _compare(done, value, line.expected, namespace)
    # A later line may change the value, so all that is needed of it is taken now.
    if done.error is None and not done.is_equal:
        done.actual = shown(value)
        if view.options.update:
            with suppress(ValueError):
                done.source = ValueWriter(namespace).source(value)
    return done


def _compare(
    done: EvaluatedLine, value: object, side: nodes.Value, namespace: dict[str, object]
) -> None:
    try:
        expected = plain(values.run(side, namespace))
        done.is_equal = done.error is None and same(value, expected)
    except BaseException as error:
        done.bad_value = values.explain(Kind.MISTAKE, "", error, side.span, namespace)
    else:
        if not done.is_equal:
            done.expected = shown(expected)
