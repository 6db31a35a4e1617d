"""The table of directives: how each is written, how it is inherited, and what checks it."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass

from goldtest.failure import Mistake, mistake
from goldtest.syntax import builders, grammar, nodes
from goldtest.syntax.grammar import DirectiveText


class Inheritance(enum.Enum):
    """What a case's own directive does to the header's of the same name."""

    REPLACES = "replaces"
    ADDS = "adds"


@dataclass(frozen=True)
class IrCheck:
    """The directive is a part of its case's IR test.

    `module` is under goldtest.checks, and has `check(view)`, which gives its findings.
    """

    module: str


@dataclass(frozen=True)
class OwnTest:
    """The directive makes tests of its own.

    `module` is under goldtest.checks, and has `check(view, subject)`, which gives its findings.
    Each line makes tests, unless a case's lines are checked `together`.
    """

    module: str
    together: bool = False


@dataclass(frozen=True)
class Modifies:
    """The directive changes what one of the `partners` checks, and is a mistake without them."""

    partners: tuple[str, ...]


@dataclass(frozen=True)
class Setting:
    """The directive sets how a case runs, through this field of Case."""

    field: str


@dataclass(frozen=True)
class Row:
    """All that goldtest knows of a directive, besides its rule in the grammar.

    `usage` is an example of its body, and `use` says what consumes it. A directive that is not
    `repeatable` gets `once_hint` when a case has it twice. One that is `shared_by_parts` goes from
    the first part of a split file to the others. One that `needs_output` cannot go with RAISES.
    """

    name: str
    usage: str
    build: Callable[[builders.Parsed], nodes.Directive]
    use: IrCheck | OwnTest | Modifies | Setting
    inheritance: Inheritance = Inheritance.REPLACES
    repeatable: bool = False
    once_hint: str = "start another case with `# CASE: name`"
    shared_by_parts: bool = False
    needs_output: bool = False


# A case's IR checks run in the order of their rows.
_ROWS = (
    Row("CASE", "a_name_without_spaces", builders.build_case, Setting("name")),
    Row(
        "RUN",
        "tirx.UnrollLoop | tirx.NarrowDataType(32)",
        builders.build_run,
        Setting("steps"),
        once_hint="join steps with `|`, or start another case with `# CASE: name`",
        shared_by_parts=True,
    ),
    Row(
        "CONFIG",
        builders.CONFIG_USAGE,
        builders.build_config,
        Setting("config"),
        Inheritance.ADDS,
        repeatable=True,
        shared_by_parts=True,
    ),
    Row(
        "TARGET",
        'cuda(arch="sm_80")',
        builders.build_current_target,
        Setting("target"),
        shared_by_parts=True,
    ),
    Row(
        "PARAM",
        "n in [4, 8], m in range(1, 5) if n * m < 32",
        builders.build_param,
        Setting("param"),
        once_hint="join them with commas, as in `n in [4, 8], m in [1, 2]`",
    ),
    Row("TIMEOUT", "20", builders.build_timeout, Setting("timeout"), shared_by_parts=True),
    Row(
        "ALLOW",
        "ill_formed, free_vars, mutation",
        builders.build_allow,
        Setting("allow"),
        Inheritance.ADDS,
        repeatable=True,
    ),
    Row("RAISES", "ValueError: a part of the message", builders.build_raises, IrCheck("raises")),
    Row(
        "EXPECT",
        "unchanged, func=main",
        builders.build_expect,
        IrCheck("expect"),
        once_hint="to compare several functions, write `func=[a, b]`",
        needs_output=True,
    ),
    # This row stands for every FileCheck line, whatever its prefix and its suffix.
    Row(
        "CHECK",
        "for i in range(4):",
        builders.build_check,
        IrCheck("patterns"),
        Inheritance.ADDS,
        repeatable=True,
        needs_output=True,
    ),
    Row(
        "FILECHECK",
        'match_full_lines, implicit_not=["T.Cast"]',
        builders.build_filecheck,
        Modifies(("CHECK",)),
    ),
    Row(
        "VERIFY",
        "well_formed, idempotent",
        builders.build_word_list,
        IrCheck("verify"),
        Inheritance.ADDS,
        repeatable=True,
        shared_by_parts=True,
        needs_output=True,
    ),
    Row(
        "EMIT",
        'cuda(arch="sm_80"), form=source, prefix=CUDA',
        builders.build_emit,
        OwnTest("emit"),
        repeatable=True,
        needs_output=True,
    ),
    Row(
        "EXEC",
        "llvm, c, rtol=1e-4",
        builders.build_exec,
        OwnTest("exec.check"),
        repeatable=True,
        shared_by_parts=True,
        needs_output=True,
    ),
    Row(
        "INPUT",
        "n=10, A=np.arange(10) => B=A * 2",
        builders.build_input,
        Modifies(("EXEC",)),
        repeatable=True,
    ),
    Row(
        "REF",
        "B=A * 3",
        builders.build_ref,
        Modifies(("EXEC",)),
        once_hint="join them with commas, as in `B=A * 3, C=A + 1`",
    ),
    Row("RAISES-BUILD", "a part of the message", builders.build_raises, Modifies(("EXEC", "EMIT"))),
    Row("RAISES-EXEC", "a part of the message", builders.build_raises, Modifies(("EXEC",))),
    Row(
        "EVAL",
        "simplify(x + 0) => x",
        builders.build_eval,
        OwnTest("values", together=True),
        Inheritance.ADDS,
        repeatable=True,
    ),
    Row(
        "PROVE",
        "func=main, n=range(1, 40)",
        builders.build_prove,
        OwnTest("prove"),
        repeatable=True,
        shared_by_parts=True,
        needs_output=True,
    ),
    Row(
        "REQUIRES",
        "cuda && tvm>=0.27",
        builders.build_condition,
        Setting("conditions"),
        Inheritance.ADDS,
        repeatable=True,
        shared_by_parts=True,
    ),
    Row(
        "UNSUPPORTED",
        "target=c || llvm<20",
        builders.build_condition,
        Setting("conditions"),
        Inheritance.ADDS,
        repeatable=True,
        shared_by_parts=True,
    ),
    Row(
        "XFAIL",
        'tvm<0.27, reason="why", match="a part of the message"',
        builders.build_condition,
        Setting("conditions"),
        repeatable=True,
    ),
)
TABLE = {row.name: row for row in _ROWS}
USAGE = {row.name: row.usage for row in _ROWS}


def row_of(directive: nodes.Directive) -> Row:
    """The table's row for a directive."""
    return TABLE["CHECK" if isinstance(directive, nodes.Check) else directive.name]


def directive(name: str, text: DirectiveText) -> nodes.Directive:
    """Parses the directive `name`, which `text` starts with. Raises Mistake."""
    span = text.span(0, len(name))
    usage = f"write it as in `# {name}: {USAGE[name]}`"
    try:
        tree = grammar.parse(text, "check" if name == "CHECK" else "directive", usage)
        return TABLE[name].build(builders.Parsed(name, span, text, tree))
    except RecursionError:
        raise mistake("this directive is nested too deeply", span) from None
    except Mistake:
        if name == "RUN" and (at := text.text.find("%s")) >= 0:
            message = "RUN takes passes, not a shell command"
            raise mistake(message, text.span(at, at + 2), usage) from None
        raise
