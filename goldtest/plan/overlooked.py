"""Finds the names in a file that nothing reads, although the author probably thinks so."""

from __future__ import annotations

import ast
import difflib
import re
from collections.abc import Collection, Iterator, Sequence

from goldtest.failure import Failure, Kind, Mistake, Span, warning
from goldtest.plan import inherit, params
from goldtest.plan.model import Case
from goldtest.syntax import nodes
from goldtest.syntax.directives import IrCheck, OwnTest, row_of
from goldtest.syntax.nodes import Statement
from goldtest.syntax.python import names_read, names_spelt, tree, words_in_strings

# Beside another name, as in `label, n in [("small", 1)]`, these only name the row.
_LABELS = ("name", "label", "id")
_READS_ANY_NAME = frozenset({"globals", "locals", "vars", "eval", "exec"})
_PATTERN_VARIABLE = re.compile(r"\[\[(.*?)\]\]")
_GOLDEN_WORDS = ("expected", "expect", "golden")
_OUTPUT_WORDS = ("after", "want", "wanted")


def misspelt_overrides(case: Case, header: Sequence[Statement]) -> Iterator[Failure]:
    """Reports the case's unused names that are nearly a name whose header's value it uses."""
    shared = {name for s in header if s.kind != "import" for name in s.binds}
    if case.param and not case.owns(case.param.span):
        shared.update(word.text for word in params.names(case.param))
    own = _own_definitions(case)
    shared -= {name for s in case.code if case.owns(s.span) for name in s.binds} | own.keys()
    for name, span in own.items():
        for meant in sorted(shared):
            if not _is_typo(name, meant) or name == case.input_name:
                continue
            is_golden = case.golden is not None and name == case.golden.name
            if not is_golden and not _is_read(name, case) and _is_read(meant, case):
                message = f"nothing uses '{name}', so the case runs with the header's '{meant}'"
                hint = f"did you mean '{meant}'? If not, remove '{name}' or rename it"
                yield Failure(Kind.MISTAKE, message, span, hint=hint)
                break


def _own_definitions(case: Case) -> dict[str, Span]:
    """The names that the case's PARAM defines, and its statements that do nothing else."""
    found = {word.text: word.span for word in params.names(case.param) if case.owns(word.span)}
    for statement in case.code:
        if case.owns(statement.span) and not _works_on_an_object(statement, case):
            found.update(dict.fromkeys(statement.binds, statement.span))
    return {name: span for name, span in found.items() if not name.startswith("_")}


def _works_on_an_object(statement: Statement, case: Case) -> bool:
    """Whether it is useful without its names, as `outer, inner = sch.split(...)` is."""
    if statement.kind in ("script", "string"):
        return False
    node = tree(statement.source).body[0]
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return any("register" in ast.unparse(decorator) for decorator in node.decorator_list)
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return True
    if not isinstance(node.value, ast.Call):
        return False
    if len(statement.binds) > 1:
        return True
    owner, dot, _ = ast.unparse(node.value.func).partition(".")
    return bool(dot) and any(owner in s.binds and s.kind != "import" for s in case.code)


def _is_typo(name: str, meant: str) -> bool:
    """Whether they differ in case, or by one letter that is changed, added, missing or moved."""
    first, second = name.lower(), meant.lower()
    if first == second:
        return True
    if max(len(first), len(second)) < 4 or _family(first) == _family(second):
        return False
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    if len(first) <= 1 and len(second) <= 1:
        return True
    return len(first) <= 3 and second in (first[1:] + first[:1], first[-1:] + first[:-1])


def _family(name: str) -> str:
    """The name without what tells siblings apart, as in tile1 and tile2, or tile_x and tile_y."""
    return re.sub(r"_?\d+|_[a-z]$|^[a-z]_", "", name)


def _is_read(name: str, case: Case) -> bool:
    """Whether the case's code, directives or patterns may read a global name."""
    if name in inherit.names_used(case.directives) or name in _pattern_variables(case):
        return True
    for statement in case.code:
        if name not in statement.source and statement.source.isascii():
            if not any(word in statement.source for word in _READS_ANY_NAME):
                continue
        read = names_read(statement.source)
        if name in read or not read.isdisjoint(_READS_ANY_NAME):
            return True
        if name in statement.binds:
            continue
        if name in words_in_strings(statement.source):
            return True
        # TVMScript reads names that Python takes for local, and EXEC gives sizes their PARAM.
        may_be_local = statement.kind == "script" or bool(case.execs and "@" in statement.source)
        if may_be_local and name in names_spelt(statement.source):
            return True
    return False


def _pattern_variables(case: Case) -> set[str]:
    texts = [d.pattern.text for d in case.directives if isinstance(d, nodes.Check | nodes.Raises)]
    texts += [e.expected.pattern.text for e in case.evals if isinstance(e.expected, nodes.Raises)]
    texts += [condition.match.text for condition in case.conditions if condition.match]
    if case.filecheck and case.filecheck.implicit_not:
        texts.append(case.filecheck.implicit_not.text)
    return set(re.findall(r"\w+", " ".join(_PATTERN_VARIABLE.findall("\n".join(texts)))))


def unread_params(cases: Sequence[Case]) -> Iterator[Failure]:
    """Warns of the names of one PARAM line that none of its cases reads."""
    param = cases[0].param
    assert param is not None
    for words, _ in param.axes:
        for word in words:
            name = word.text
            if name.startswith("_") or (len(words) > 1 and name in _LABELS):
                continue
            if not any(_is_read(name, case) or _may_set_a_size(name, case) for case in cases):
                message = f"nothing reads the PARAM '{name}', so its value changes no test"
                hint = f"use it or remove it; if it only names or repeats rows, call it '_{name}'"
                yield warning(message, word.span, hint)


def _may_set_a_size(name: str, case: Case) -> bool:
    """Whether EXEC may give the PARAM to a size or a scalar of IR that a helper module makes."""
    if not case.execs or not any(s.kind == "import" and not s.inert for s in case.code):
        return False
    try:
        return any(isinstance(row[name], int | float) for row in params.rows(case.param))
    except Mistake:  # The planner reports it.
        return True


def uncalled_tests(
    statements: Sequence[Statement], readers: Sequence[Statement], named: Collection[str]
) -> Iterator[Failure]:
    """Warns of pytest's kind of test, which goldtest does not call."""
    for statement in statements:
        if (statement.kind == "function" and statement.binds[0].startswith("test_")) or (
            statement.source.startswith("class Test") and "def test_" in statement.source
        ):
            name = statement.binds[0]
        else:
            continue
        # What stands under `if __name__ == "__main__"` never runs.
        running = [s for s in readers if not (s.inert and s.source.startswith("if "))]
        if name not in named and not any(name in names_read(s.source) for s in running):
            message = f"nothing calls '{name}', so it checks nothing"
            hint = (
                "goldtest runs no test_ functions: name it in VERIFY, or move it to a pytest file"
            )
            yield warning(message, statement.span, hint)


def unused_input(name: str, header: Sequence[Statement], cases: Sequence[Case]) -> list[Failure]:
    """Warns of a header's input that every case replaces."""
    definitions = [statement for statement in header if name in statement.binds]
    if not definitions or any(s in case.code for case in cases for s in definitions):
        return []
    message = f"no case uses the header's input '{name}', because each has an input of its own"
    hint = "remove it, or name a case's definition Expected if that is meant as its golden"
    return [warning(message, definitions[-1].span, hint)]


def misnamed_golden(case: Case, update: bool) -> list[Failure]:
    """Reports a case's only definition if it is named like a golden, and so became the input.

    That is a mistake where an update would write a golden for that input.
    """
    name = case.input_name
    own = [s for s in case.code if name in s.binds and case.owns(s.span) and s.kind == "script"]
    if not own or case.raises or (case.golden and not case.golden.inherited):
        return []
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)] or [""]
    ends = (words[0], words[-1])
    is_golden = any(difflib.get_close_matches(word, _GOLDEN_WORDS, 1, 0.85) for word in ends)
    is_golden = is_golden and "unexpected" not in words
    is_output = bool(case.header_input) and any(word in _OUTPUT_WORDS for word in ends)
    message = f"'{name}' is named like a golden, but as the only definition it is the input"
    hint = "name a golden Expected or expected, and an input Before or before"
    expects_one = case.expect is not None and case.expect.form != "unchanged"
    lacks_golden = case.golden is None and (expects_one or not _has_a_check(case))
    has_ir_to_update = case.golden is not None or case.expect is not None
    if (lacks_golden and (is_golden or is_output)) or (update and has_ir_to_update and is_golden):
        return [Failure(Kind.MISTAKE, message, own[-1].span, hint=hint)]
    if is_golden and case.header_input:
        return [warning(message, own[-1].span, hint)]
    return []


def _has_a_check(case: Case) -> bool:
    uses = [row_of(d).use for d in case.directives if not isinstance(d, nodes.Eval)]
    return case.filecheck is not None or any(isinstance(use, IrCheck | OwnTest) for use in uses)
