"""Builds the parts that directives share: values, arguments, words, steps and targets."""

from __future__ import annotations

import ast
import functools
import warnings
from collections.abc import Collection

from lark import Token

from goldtest.failure import Mistake, mistake, nearest, suggest
from goldtest.syntax import grammar
from goldtest.syntax.grammar import DirectiveText, Node, extent, tokens, trees
from goldtest.syntax.nodes import Argument, Step, TargetRef, Value, Word

PIPELINE_USAGE = "write steps as in `tirx.UnrollLoop | tirx.NarrowDataType(32)`"
TARGET_USAGE = 'write a target as in `llvm`, `cuda(arch="sm_80")` or `"nvidia/nvidia-a100"`'


class Misspelt(Mistake):
    """A wrong word in what is clearly a directive, and no prose."""


def part(text: DirectiveText, node: Node | Token) -> DirectiveText:
    """The text that a node or a token covers."""
    return text.slice(*extent(node))


def word(text: DirectiveText, token: Token) -> Word:
    """A name, or a string without its quotes."""
    bare = token[1:-1] if token.type == "STRING" else str(token)
    return Word(bare, text.span(*extent(token)))


@functools.lru_cache(maxsize=4096)
def _names_in(code: str) -> frozenset[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(code, mode="eval")
        compile(code, "<directive>", "eval")
    return frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))


def value(text: DirectiveText) -> Value:
    """Raises Mistake unless `text` is a Python expression."""
    try:
        return Value(text.text, text.span(0, len(text.text)), _names_in(text.text))
    except SyntaxError as error:
        at = min(max((error.offset or 1) - 1, 0), len(text.text))
        raise mistake(f"not a Python expression: {error.msg}", text.span(at, at + 1)) from None
    except (RecursionError, MemoryError, ValueError):
        raise mistake("this expression is nested too deeply", text.span(0, 1)) from None


def split_arguments(
    text: DirectiveText, node: Node | None
) -> list[tuple[Word | None, DirectiveText]]:
    """Each argument's key, if it has one, and its value's text."""
    found: list[tuple[Word | None, DirectiveText]] = []
    keys: set[str] = set()
    if node:
        for child in trees(node):
            if child.data == "value":
                body = part(text, child)
                if keys and not body.text.startswith("**"):
                    message = "a positional argument follows a keyword argument"
                    hint = "several values for one option go in brackets, as in via=[jit, export]"
                    raise mistake(message, body.span(0, len(body.text)), hint)
                found.append((None, body))
                continue
            key = word(text, tokens(child, "KEY", "REMARK")[0])
            if key.text in keys:
                raise mistake(f"'{key.text}' is given twice", key.span)
            keys.add(key.text)
            found.append((key, part(text, trees(child)[0])))
    return found


def arguments(text: DirectiveText, node: Node | None) -> tuple[Argument, ...]:
    """The arguments in a node, each with its key if it has one."""
    return tuple(Argument(key, value(body)) for key, body in split_arguments(text, node))


def options(
    text: DirectiveText, node: Node | None, known: Collection[str]
) -> tuple[list[DirectiveText], dict[str, DirectiveText]]:
    """The positional arguments and the options. Raises Mistake for an unknown option."""
    positional, named = [], {}
    for key, body in split_arguments(text, node):
        if key is None:
            positional.append(body)
        else:
            named[choice(key, known, "option").text] = body
    return positional, named


def choice(given: Word, known: Collection[str], what: str) -> Word:
    """Returns the word if it is a known one. Raises Mistake."""
    if given.text not in known:
        unknown = mistake(f"unknown {what} '{given.text}'", given.span, suggest(given.text, known))
        is_misspelt = what == "option" or nearest(given.text, known) is not None
        raise Misspelt(*unknown.failures) if is_misspelt else unknown
    return given


def words_of(text: DirectiveText, node: Node) -> tuple[Word, ...]:
    """The names and strings in a parsed list."""
    while trees(node):
        node = trees(node)[0]
    return tuple(word(text, token) for token in tokens(node, "NAME", "STRING"))


def words(text: DirectiveText) -> tuple[Word, ...]:
    """Parses a name or a list of names. Raises Mistake."""
    return words_of(text, grammar.parse(text, "words", "write a name, or names as in [a, b]"))


def one_word(text: DirectiveText) -> Word:
    """Parses exactly one name. Raises Mistake."""
    first, *more = words(text)
    if more:
        raise mistake("only one name can stand here", more[0].span)
    return first


def _call(text: DirectiveText, node: Node) -> tuple[Argument, ...] | None:
    for call in trees(node, "call"):
        return arguments(text, next(iter(trees(call)), None))
    return None


def steps_of(text: DirectiveText, node: Node) -> tuple[Step, ...]:
    """The steps of a parsed pipeline."""
    while trees(node, "pipeline"):
        node = trees(node)[0]
    steps = []
    for step in trees(node):
        start, end = extent(step)
        name = word(text, tokens(step, "NAME")[0])
        steps.append(Step(name, _call(text, step), text.text[start:end], text.span(start, end)))
    return tuple(steps)


def steps(text: DirectiveText) -> tuple[Step, ...]:
    """Parses a pipeline. Raises Mistake."""
    return steps_of(text, grammar.parse(text, "pipeline", PIPELINE_USAGE))


def target_of(text: DirectiveText, node: Node) -> TargetRef:
    """The name and attributes of a parsed target. Raises Mistake."""
    token = tokens(node, "NAME", "STRING")[0]
    attributes = _call(text, node) or ()
    for attribute in attributes:
        if attribute.key is None:
            raise mistake("a target's attribute needs a name", attribute.value.span, TARGET_USAGE)
    name = word(text, token)
    return TargetRef(name.text, token.type == "STRING", attributes, name.span)


def target(text: DirectiveText) -> TargetRef:
    """Parses a target. Raises Mistake."""
    return target_of(text, grammar.parse(text, "target", TARGET_USAGE))
