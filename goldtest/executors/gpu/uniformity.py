"""WGSL's rule that a barrier stands in uniform control flow. Dawn enforces it, and wgpu does not.

This follows the specification's analysis on the statements that TVM writes. A value is not uniform
if it comes from a thread's index or from memory that threads can write, whatever it holds.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from goldtest.executors.gpu.on_cpu.rewriting import quote_line
from goldtest.numeric.launch import InvalidSource

_WRITABLE = re.compile(r"var<(workgroup|storage, *read_write|private)> *(\w+)")
_PER_THREAD = re.compile(r"@builtin\((?:local|global|subgroup)_invocation_\w+\) *(\w+)")
_BODY = re.compile(r"^fn \w+\(.*?^\) \{$(.*?)^\}$", re.MULTILINE | re.DOTALL)
_PIECE = re.compile(r"\s*(for \(.*\) \{|[^{};]*[{};])")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_ASSIGNMENT = re.compile(
    r"(?P<new>(?:let|var|const) )?(?P<name>\w+)(?P<part>[^=]*?) *(?:(?P<op>[-+*]?)=(?P<value>.*))?",
    re.DOTALL,
)
_BARRIER = re.compile(r"(?:workgroup|storage)Barrier\(")

#: For each variable that is not uniform, the reason.
_Variables = dict[str, str]


class InvalidWgsl(InvalidSource):
    """A browser refuses the generated shader."""


@dataclass
class _WgslStatement:
    """`text` ends before its `;` or `{`. One with a `body` may have an `else`."""

    text: str
    offset: int
    body: list[_WgslStatement] | None = None
    otherwise: list[_WgslStatement] = field(default_factory=list)


@dataclass
class _Flow:
    """A point of the program. `divergence` says why only some threads may get there."""

    variables: _Variables
    divergence: str = ""

    def joined(self, other: _Flow | None) -> _Flow:
        if other is None:
            return self
        return _Flow({**other.variables, **self.variables}, self.divergence or other.divergence)


#: The ways out of some statements: "next", "break", "continue" and "return".
_Exits = dict[str, _Flow]


def check(source: str) -> None:
    """Raises InvalidWgsl for a barrier that only some threads of a workgroup may reach."""
    start = 0
    for body in _BODY.finditer(source):
        declarations = source[start : body.start(1)]
        sources = {
            name: f"{name} is in <{space}>" for space, name in _WRITABLE.findall(declarations)
        }
        sources |= {name: f"{name} differs by thread" for name in _PER_THREAD.findall(declarations)}
        statements = _block(_PIECE.finditer(source, *body.span(1)))
        _UniformityAnalysis(source, sources).block(statements, _Flow({}))
        start = body.end()


def _block(pieces: Iterator[re.Match[str]]) -> list[_WgslStatement]:
    statements: list[_WgslStatement] = []
    for piece in pieces:
        text, end = piece[1][:-1].strip(), piece[1][-1]
        if end == "}":
            break
        statement = _WgslStatement(text, piece.start(1), _block(pieces) if end == "{" else None)
        if not text.startswith("else"):
            statements.append(statement)
            continue
        last = statements[-1]
        while last.otherwise:
            last = last.otherwise[0]
        statement.text = text.removeprefix("else").strip()
        last.otherwise = [statement]
    return statements


class _UniformityAnalysis:
    """`sources` are the names that are never uniform, each with the reason."""

    def __init__(self, source: str, sources: _Variables) -> None:
        self._source = source
        self._sources = sources

    def block(self, statements: list[_WgslStatement], flow: _Flow) -> _Exits:
        exits: _Exits = {"next": flow}
        for statement in statements:
            if "next" in exits:
                exits = _merged(self._statement(statement, exits.pop("next")), exits)
        return exits

    def _statement(self, statement: _WgslStatement, flow: _Flow) -> _Exits:
        text = statement.text
        word = re.split(r"\W", text)[0]
        if statement.body is None:
            if word in ("break", "continue", "return"):
                return {word: flow}
            if _BARRIER.match(text) and flow.divergence:
                line = self._source.count("\n", 0, statement.offset) + 1
                raise InvalidWgsl(
                    "browsers refuse this WGSL: a barrier is not in uniform control flow, since "
                    f"{flow.divergence}\n{quote_line(self._source, line)}"
                )
            return {"next": self._assigned(text, flow)}
        if word == "if":
            inside = self._under(text, flow)
            branches = (self.block(part, inside) for part in (statement.body, statement.otherwise))
            return _converged(_merged(*branches), flow)
        if word in ("for", "while", "loop"):
            return self._loop(statement, statement.body, flow)
        return self.block(statement.body, flow)

    def _loop(self, loop: _WgslStatement, body: list[_WgslStatement], flow: _Flow) -> _Exits:
        first, condition, step = "", loop.text, ""
        if loop.text.startswith("for"):
            first, condition, step = loop.text.partition("(")[2][:-1].split(";")
        top = self._assigned(first.strip(), flow)
        while True:
            inside = self._under(condition, top)
            exits = _merged(self.block(body, inside), {"break": inside})
            ends = [exits.pop(way) for way in ("next", "continue") if way in exits]
            again = top
            for end in ends:
                again = again.joined(self._assigned(step.strip(), end))
            if again == top:
                exits["next"] = exits.pop("break")
                return _converged(exits, flow)
            top = again

    def _under(self, condition: str, flow: _Flow) -> _Flow:
        return _Flow(flow.variables, self._reason(condition, flow))

    def _assigned(self, text: str, flow: _Flow) -> _Flow:
        found = _ASSIGNMENT.fullmatch(text)
        if found is None:
            return flow
        keeps_some = not found["new"] and (found["part"] or found["op"])
        variables = {name: why for name, why in flow.variables.items() if name != found["name"]}
        if reason := self._reason(text if keeps_some else found["value"] or "", flow):
            variables[found["name"]] = reason
        return _Flow(variables, flow.divergence)

    def _reason(self, expression: str, flow: _Flow) -> str:
        """Why an expression is not uniform here. Empty if it is."""
        names = _NAME.findall(expression)
        reasons = (self._sources.get(name) or flow.variables.get(name) for name in names)
        return flow.divergence or next(filter(None, reasons), "")


def _merged(first: _Exits, second: _Exits) -> _Exits:
    return {**second, **{way: flow.joined(second.get(way)) for way, flow in first.items()}}


def _converged(exits: _Exits, before: _Flow) -> _Exits:
    """The threads are together again after a statement that has only one way out."""
    if set(exits) == {"next"}:
        return {"next": _Flow(exits["next"].variables, before.divergence)}
    return exits
