"""The shortcuts must be invisible: the same IR, spans and diagnostics as the plain parser."""

import ast
import functools
import re
from pathlib import Path
from typing import TypeVar

import pytest
import tvm
from tvm.script.parser.core.parser import Parser

from goldtest.tvmapi.ir.errors import ScriptError
from goldtest.tvmapi.parsing.fast import shortcuts
from goldtest.tvmapi.parsing.parse import default_names, parse_definition

HERE = Path(__file__).parents[1]
FILES = [HERE / "Inputs" / "modules.py", *sorted((HERE.parents[1] / "goldens").rglob("*.py"))]
SHARDS = 16
WITHOUT_EVALUATOR = [name for name in shortcuts.RELIES_ON if name != "evaluator"]
DEFINITION = re.compile(
    r"^@(?:I\.ir_module|T\.prim_func|R\.function).*\n(?:(?:[ )#].*)?\n)*"
    r"(?:def|class) .*\n(?:(?:[ \t)#].*)?\n)*",
    re.M,
)
TIR = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((8,), "int32"), x: T.int32):\n    {}\n'
RELAX = '@R.function\ndef f(x: R.Tensor(("n", 4), "float32")):\n    {}\n    return y\n'
STATEMENTS = [
    "A[0:4] = A[4:8] + T.Broadcast(1, 4)",
    "A[0:4] = T.max(A[4:8], -A[0:4])",
    "A[0] = T.Select(0 < x < 4 and not x == 2 or False, 1, 2)",
    "A[0] = 1 if x > 0 else 2",
    "A[0] = T.max(*[x, 1])",
    "A[0] = T.max(**{'a': x, 'b': 1})",
    "A[0] = sum([i for i in range(3)]) + (lambda v: v)(x)",
    "A[0] = eval('x')",
    "A[0] = x + (x := 5) + x",
    "A[0] = False and missing",
    "A[0] += {'k': 2}['k'] ** 2",
    "a, b = T.int32(), T.int32()\n    A[a] = b",
    "y = x\n    y = y + 1\n    A[0] = y",
    "for i, j in T.grid(2, 2, 2):\n        A[i] = j",
    "for i, *j in T.grid(2, 2):\n        A[i] = j[0]",
    "for i, i in T.grid(2, 2):\n        A[i] = 1",
    "A[0] = missing",
    "A[0] = missing.field",
    "A[0] = x > 0 and missing",
    "A[0] = T.nothing(1)",
    "A[0] = T.max(1)",
    "A[0] = T.max(a=1, a=2)",
    "A[0] = x(1)(2)",
    "A[0] = 1 // 0",
    "A[0] = {[]: 1}",
    "A[0] = A[0, 1]",
    "A[0] = 1.5",
    "A.field = 1",
    "import os",
]
SAMPLES = [
    *(TIR.format(statement) for statement in STATEMENTS),
    *(
        TIR.format("A[0] = 1").replace("(8,)", shape)
        for shape in ["(T.int64(8),)", '("m",)', "(missing,)", "(T.nothing(8),)", "8"]
    ),
    RELAX.format("n = T.int64()\n    y = R.reshape(x, (n * 2, 2))"),
    RELAX.format("y, z = R.split(x, 2, axis=1)"),
    RELAX.format("y = R.add(x, R.const([1, 2, 3]))"),
    RELAX.format("y = R.add(x, missing)"),
    RELAX.format(
        '@R.function\n    def inner(v: R.Tensor(("n", 4), "float32")):\n'
        "        z = R.exp(v)\n        return z\n    y = inner(x)"
    ),
    TIR.format("A[0] = 1").replace("(8,)", "(N,)"),
]


def outcome(source):
    names = default_names() | ({"N": TypeVar("N")} if "(N,)" in source else {})
    try:
        return tvm.ir.save_json(parse_definition(source, names, "case.py", 7))
    except ScriptError as error:
        return tuple(re.sub("0x[0-9a-f]+", "", str(part)) for part in error.args)


def assert_same(source, monkeypatch, selections=()):
    """Compares the plain parser with all shortcuts, and with each of these selections of them."""
    monkeypatch.setenv("GOLDTEST_PLAIN_PARSER", "1")
    plain = outcome(source)
    monkeypatch.delenv("GOLDTEST_PLAIN_PARSER")
    assert outcome(source) == plain, source
    for selection in selections:
        with monkeypatch.context() as patch:
            table = {name: shortcuts.RELIES_ON[name] for name in selection}
            patch.setattr(shortcuts, "RELIES_ON", table)
            patch.setattr(shortcuts, "_chosen", shortcuts._chosen.__wrapped__)
            assert outcome(source) == plain, (source, selection)


@pytest.mark.parametrize("source", SAMPLES, ids=range(len(SAMPLES)))
def test_samples_parse_alike(source, monkeypatch):
    each_alone = [[name] for name in shortcuts.RELIES_ON]
    assert_same(source, monkeypatch, [*each_alone, WITHOUT_EVALUATOR])


@functools.cache
def definitions():
    texts = (file.read_text(encoding="utf-8") + "\n" for file in FILES)
    return sorted({source for text in texts for source in DEFINITION.findall(text)})


@pytest.mark.parametrize("shard", range(SHARDS))
def test_every_definition_in_the_suite_parses_alike(shard, monkeypatch):
    assert len(definitions()) > 100
    for source in definitions()[shard::SHARDS]:
        assert_same(source, monkeypatch, [WITHOUT_EVALUATOR] if shard % 4 == 0 else [])


def test_the_pattern_finds_whole_definitions():
    text = FILES[0].read_text(encoding="utf-8")
    found = [ast.dump(ast.parse(source).body[0]) for source in DEFINITION.findall(text)]
    assert found == [ast.dump(statement) for statement in ast.parse(text).body]


def test_every_shortcut_is_checked_with_this_tvm(monkeypatch):
    monkeypatch.delenv("GOLDTEST_PLAIN_PARSER", raising=False)
    assert shortcuts.unchecked() == {}
    assert shortcuts.notes() == []


def test_shortcuts_are_on_only_within_their_scope(monkeypatch):
    monkeypatch.delenv("GOLDTEST_PLAIN_PARSER", raising=False)
    plain = Parser.eval_expr
    with shortcuts.SHORTCUTS:
        with shortcuts.SHORTCUTS:
            pass
        assert Parser.eval_expr is not plain
    assert Parser.eval_expr is plain
