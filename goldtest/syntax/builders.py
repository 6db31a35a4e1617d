"""Functions that turn the grammar's tree for a directive into its node."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from goldtest.failure import Span, mistake
from goldtest.syntax import grammar, nodes, terms
from goldtest.syntax.grammar import DirectiveText, Node, extent, tokens, trees
from goldtest.syntax.nodes import VIAS, VMS
from goldtest.syntax.source import odd_character

ALLOWANCES = ("ill_formed", "free_vars", "mutation", "new_meaning")
FILECHECK_FLAGS = ("match_full_lines", "strict_whitespace", "ignore_case")
FORMS = ("source", "ll", "asm", "ptx", "passes")
# The name of a directive that a file may also use as a prefix, or a suite as prose.
UNRESERVED = "EVAL"

CONFIG_USAGE = 'opt_level=3, tirx.UnrollLoop={"auto_max_step": 8}'
_PRAGMA = re.compile(r"(?<=\s)# ?(?:noqa|fmt:|pylint:|ruff:|type: ?ignore)")


@dataclass(frozen=True)
class Parsed:
    """One directive's text, and the grammar's tree for it."""

    name: str
    span: Span
    text: DirectiveText
    tree: Node

    def child(self, *rules: str) -> Node | None:
        return next(iter(trees(self.tree, *rules)), None)


def build_check(it: Parsed) -> nodes.Directive:
    text, tree = it.text, it.tree
    found = {token.type: token for token in tree.scan_values(lambda _: True)}
    colon = extent(found["COLON"])[0]
    kind = "COUNT" if "COUNT" in found else found.get("SUFFIX", "-")[1:]
    count = int(found["COUNT"].rpartition("-")[2][:18]) if "COUNT" in found else 1
    literal = "LITERAL" in found
    pattern = _pattern(text, colon + 1, literal)
    if kind == "NOT" and not literal and (pragma := _PRAGMA.search(text.text, colon + 3)):
        message = "this comment would be a part of the pattern, which then forbids nothing"
        hint = "remove it; a {LITERAL} check line may hold it"
        raise mistake(message, text.span(pragma.start(), len(text.text)), hint)
    name, span = text.text[:colon], text.span(0, colon)
    return nodes.Check(name, span, str(found["PREFIX"]), kind, count, literal, pattern)


def _pattern(text: DirectiveText, start: int, literal: bool = False) -> nodes.Word:
    if not literal and not (text.text.isascii() and text.text.isprintable()):
        for at in range(start, len(text.text)):
            if odd := odd_character(text.text[at]):
                hint = "retype it in plain ASCII; a {LITERAL} check line may hold it"
                raise mistake(f"{odd} stands in this pattern", text.span(at, at + 1), hint)
    return nodes.Word(text.text[start:], text.span(start, len(text.text)))


def build_case(it: Parsed) -> nodes.Directive:
    return nodes.CaseStart(it.name, it.span, terms.word(it.text, tokens(it.tree, "TITLE")[0]))


def build_run(it: Parsed) -> nodes.Directive:
    return nodes.Run(it.name, it.span, terms.steps_of(it.text, trees(it.tree)[0]))


def build_config(it: Parsed) -> nodes.Directive:
    arguments = terms.arguments(it.text, it.child())
    if arguments[0].key is None:
        hint = f"write it as in `# CONFIG: {CONFIG_USAGE}`"
        raise mistake("CONFIG takes key=value", arguments[0].value.span, hint)
    return nodes.Config(it.name, it.span, arguments)


def build_current_target(it: Parsed) -> nodes.Directive:
    return nodes.CurrentTarget(it.name, it.span, terms.target_of(it.text, trees(it.tree)[0]))


def build_param(it: Parsed) -> nodes.Directive:
    axes = []
    for axis in trees(it.tree, "axis"):
        names = tuple(terms.word(it.text, token) for token in tokens(axis, "NAME"))
        names = names or terms.words_of(it.text, trees(axis, "words")[0])
        # Python reads some letters as others, such as the micro sign as a mu.
        names = tuple(nodes.Word(unicodedata.normalize("NFKC", n.text), n.span) for n in names)
        axes.append((names, terms.value(terms.part(it.text, trees(axis, "values")[0]))))
    condition = it.child("value")
    kept = terms.value(terms.part(it.text, condition)) if condition else None
    return nodes.Param(it.name, it.span, tuple(axes), kept)


def build_timeout(it: Parsed) -> nodes.Directive:
    return nodes.Timeout(it.name, it.span, terms.value(terms.part(it.text, trees(it.tree)[0])))


def build_word_list(it: Parsed) -> nodes.Directive:
    """Builds a directive whose body is the grammar's `words`."""
    return nodes.Words(it.name, it.span, terms.words_of(it.text, trees(it.tree)[0]))


def build_allow(it: Parsed) -> nodes.Directive:
    words = terms.words_of(it.text, trees(it.tree)[0])
    for word in words:
        terms.choice(word, ALLOWANCES, "allowance")
    return nodes.Words(it.name, it.span, words)


def build_arguments(it: Parsed) -> nodes.Directive:
    """Builds a directive whose body is the grammar's `arguments`, which may be left out."""
    return nodes.Arguments(it.name, it.span, terms.arguments(it.text, it.child()))


def build_expect(it: Parsed) -> nodes.Directive:
    positional, named = terms.options(it.text, it.child(), ("func", "after"))
    given = [terms.choice(terms.one_word(p), ("unchanged", "text"), "form") for p in positional]
    if given[1:]:
        raise mistake("EXPECT takes one of `unchanged` and `text`", given[1].span)
    form: Literal["golden", "unchanged", "text"] = "golden"
    if given:
        form = "text" if given[0].text == "text" else "unchanged"
    if given and "after" in named:
        raise mistake(f"after= needs a TVMScript golden, not `{form}`", given[0].span)
    functions = terms.words(named["func"]) if "func" in named else ()
    after = terms.steps(named["after"]) if "after" in named else ()
    return nodes.Expect(it.name, it.span, form, functions, after, it.text.pieces[-1][1].line)


def build_filecheck(it: Parsed) -> nodes.Directive:
    positional, named = terms.options(it.text, it.child(), ("implicit_not",))
    flags = tuple(terms.choice(terms.one_word(p), FILECHECK_FLAGS, "option") for p in positional)
    return nodes.FileCheckOptions(it.name, it.span, flags, _value(named, "implicit_not"))


def build_raises(it: Parsed) -> nodes.Directive:
    offset = next((int(token[1:19]) for token in tokens(it.tree, "OFFSET")), None)
    line = None if offset is None else it.span.line + offset
    pattern = _pattern(it.text, extent(tokens(it.tree, "PATTERN")[0])[0])
    return nodes.Raises(it.name, it.span, pattern, line)


def build_eval(it: Parsed) -> nodes.Directive:
    expression, *values = (terms.part(it.text, tree) for tree in trees(it.tree))
    start = end = len(it.text.text.rstrip())
    expected: nodes.Value | nodes.Raises | None = None
    if values:
        start = extent(trees(it.tree)[1])[0]
        expected = terms.value(values[0])
    elif raising := tokens(it.tree, "RAISING"):
        start, after = extent(raising[0])
        expected = nodes.Raises(it.name, it.text.span(start, after), _pattern(it.text, after))
    has_arrow = bool(tokens(it.tree, "ARROW"))
    ends = it.text.span(start, end), it.text.span(end, end)
    return nodes.Eval(it.name, it.span, terms.value(expression), expected, has_arrow, *ends)


def build_emit(it: Parsed) -> nodes.Directive:
    positional, named = terms.options(it.text, it.child(), ("form", "prefix", "pipeline", "auto"))
    if len(positional) != 1:
        raise mistake("EMIT takes one target", it.span, "repeat the line for more targets")
    target = terms.target(positional[0])
    form = "source"
    if "form" in named:
        form = terms.choice(terms.one_word(named["form"]), FORMS, "form").text
    prefix = nodes.Word(target.name.upper(), target.span)
    if "prefix" in named:
        prefix = terms.one_word(named["prefix"])
    taken = prefix.text in {*grammar.directive_names(), "CHECK", "COM"} - {UNRESERVED}
    if taken or not grammar.is_terminal("PREFIX", prefix.text):
        hint = "give prefix= a word in capitals that is no directive's name, such as CUDA"
        raise mistake(f"'{prefix.text}' cannot be a prefix", prefix.span, hint)
    auto = False
    if "auto" in named:
        auto = (
            terms.choice(terms.one_word(named["auto"]), ("True", "False"), "value").text == "True"
        )
    return nodes.Emit(it.name, it.span, target, form, prefix.text, _words(named, "pipeline"), auto)


def build_exec(it: Parsed) -> nodes.Directive:
    known = ("rtol", "atol", "func", "via", "vm", "sanitize", "pipeline", "driver")
    positional, named = terms.options(it.text, it.child(), known)
    if not positional:
        raise mistake("EXEC names no target", it.span, "write it as in `# EXEC: llvm`")

    def choices(key: str, allowed: tuple[str, ...]) -> tuple[nodes.Word, ...]:
        return tuple(terms.choice(word, allowed, key) for word in _words(named, key))

    return nodes.Exec(
        it.name,
        it.span,
        tuple(terms.target(target) for target in positional),
        rtol=_value(named, "rtol"),
        atol=_value(named, "atol"),
        func=terms.one_word(named["func"]) if "func" in named else None,
        via=choices("via", VIAS),
        vm=choices("vm", VMS),
        sanitize=_value(named, "sanitize"),
        pipeline=_words(named, "pipeline"),
        driver=_value(named, "driver"),
    )


def build_prove(it: Parsed) -> nodes.Directive:
    functions: tuple[nodes.Word, ...] = ()
    sizes = []
    for key, body in terms.split_arguments(it.text, it.child()):
        if key is None:
            hint = "write it as in `# PROVE: func=main, n=range(1, 40)`"
            raise mistake("PROVE takes name=value", body.span(0, len(body.text)), hint)
        if key.text == "func":
            functions = terms.words(body)
        else:
            sizes.append(nodes.Argument(key, terms.value(body)))
    return nodes.Prove(it.name, it.span, functions, tuple(sizes))


def build_input(it: Parsed) -> nodes.Directive:
    given, results = it.child("keywords"), it.child("arguments")
    expected = terms.arguments(it.text, results) if results else None
    return nodes.Input(it.name, it.span, terms.arguments(it.text, given), expected)


def build_ref(it: Parsed) -> nodes.Directive:
    arguments = terms.arguments(it.text, it.child())
    if [(argument.key, argument.value.text) for argument in arguments] == [(None, "snapshot")]:
        return nodes.Ref(it.name, it.span, (), snapshot=True)
    return nodes.Ref(it.name, it.span, arguments)


def build_condition(it: Parsed) -> nodes.Directive:
    parts = [tree for tree in trees(it.tree) if tree.data != "remark"]
    operands = tuple(_expression(it.text, part) for part in parts)
    # As in lit, a comma joins requirements with `and`, and the others with `or`.
    joined = nodes.Logic("&&" if it.name == "REQUIRES" else "||", operands)
    remarks = Node("arguments", list(trees(it.tree, "remark")))
    known = ("reason", "match") if it.name == "XFAIL" else ("reason",)
    _, named = terms.options(it.text, remarks, known)
    written = it.text.text[extent(parts[0])[0] : extent(parts[-1])[1]]
    expression = joined if operands[1:] else operands[0]
    return nodes.Condition(
        it.name, it.span, expression, written, _value(named, "reason"), _value(named, "match")
    )


def _expression(text: DirectiveText, tree: Node) -> nodes.Feature | nodes.Logic:
    if tree.data == "feature":
        name, operator, operand = (*map(str, tree.children), "", "")[:3]
        return nodes.Feature(name, operator, operand, text.span(*extent(tree)))
    operands = tuple(_expression(text, child) for child in trees(tree))
    if tree.data == "negation":
        return nodes.Logic("!", operands)
    return nodes.Logic("||" if tree.data == "either" else "&&", operands)


def _words(named: dict[str, DirectiveText], key: str) -> tuple[nodes.Word, ...]:
    return terms.words(named[key]) if key in named else ()


def _value(named: dict[str, DirectiveText], key: str) -> nodes.Value | None:
    return terms.value(named[key]) if key in named else None
