"""Structural comparison of modules, and the explanation of a mismatch."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import tvm_ffi

from goldtest.failure import Block
from goldtest.tvmapi.compare import describe, textdiff
from goldtest.tvmapi.compare.equality import Mismatch, ModulePair
from goldtest.tvmapi.host import tvm
from goldtest.tvmapi.ir.errors import describe_error
from goldtest.tvmapi.ir.modules import (
    as_module,
    function_names,
    is_ir,
    is_module,
    print_module,
    split_at_class,
)
from goldtest.tvmapi.types import AccessPath, Module, Node

_CARETS = re.compile(r"\s*\^[\s^]*$")
_MOST_UNDERLINED = 4
_MOST_NAMES = 8


@dataclass(frozen=True)
class Difference:
    """How two modules differ. `function` is None where it is not within one function.

    If TVM `has_raised`, there is no second module.
    """

    message: str
    blocks: tuple[Block, ...] = ()
    function: str | None = None
    has_raised: bool = False


def equal(a: Node, b: Node, free_vars: bool = False) -> bool:
    """Whether two modules or functions are the same but for names and the order of functions."""
    if not (is_ir(a) and is_ir(b)) or is_module(a) != is_module(b):
        return bool(tvm_ffi.structural_equal(a, b, free_vars))
    sides = [as_module(side, keep_symbol=True) for side in (a, b)]
    return ModulePair(sides, free_vars).mismatch() is None


def difference(
    expected: Module,
    actual: Module,
    free_vars: bool = False,
    functions: Sequence[str] = (),
    labels: tuple[str, str] = ("expected", "actual"),
) -> Difference | None:
    """The first difference between two modules, or between the named functions of them."""
    sides = (expected, actual)
    pair = ModulePair(sides, free_vars)
    if not functions and pair.mismatch() is None:
        return None
    ours, theirs = (set(function_names(side)) for side in sides)
    wanted = sorted(set(functions) or ours | theirs)
    unpaired = [name for name in wanted if name not in ours or name not in theirs]
    paired = [name for name in wanted if name in ours and name in theirs]
    changed = [name for name in paired if pair.mismatch(name)]
    notes = []
    if missing := [name for name in unpaired if name not in theirs]:
        notes.append(f"{labels[1]} lacks {_function_list(missing)}")
    if extra := [name for name in unpaired if name in theirs]:
        notes.append(f"{labels[1]} has {_function_list(extra)}, which {labels[0]} lacks")
    if changed:
        first = _function_difference(pair, changed[0], labels)
        notes.append(first.message)
        if len(changed) > 1:
            notes.append(f"there are also differences in {_function_list(changed[1:])}")
        return Difference("; ".join(notes), first.blocks, changed[0])
    if unpaired:
        shown = [_excerpt(side, unpaired[:_MOST_NAMES]) for side in sides]
        return Difference("; ".join(notes), _diff(shown, labels), unpaired[0])
    return None if functions else _module_difference(pair, labels)


def _function_list(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    quoted = ", ".join(f"'{name}'" for name in names[:_MOST_NAMES])
    return f"the function{'s' if len(names) > 1 else ''} {quoted}{more}"


def _excerpt(mod: Module, names: Sequence[str], attrs: Node = None) -> Module:
    """A module of some functions only, so that neither time nor text goes to the others."""
    kept = {var: mod[var] for var in mod.get_global_vars() if var.name_hint in names}
    return tvm.IRModule(kept, attrs, mod.global_infos)


def _function_difference(pair: ModulePair, name: str, labels: tuple[str, str]) -> Difference:
    """The difference within one function, which must have one."""
    shown = [_excerpt(side, [name]) for side in pair.sides]
    found = pair.mismatch(name)
    assert found is not None
    message = f"function '{name}' differs{in_words(found, labels)}"
    marked = _underlined_blocks(shown, found.paths, labels) if is_module(found.roots[0]) else ()
    return Difference(message, marked + _diff(shown, labels), name)


def _module_difference(pair: ModulePair, labels: tuple[str, str]) -> Difference:
    """The difference between modules whose functions are equal one by one."""
    shown = [_excerpt(side, [], side.attrs) for side in pair.sides]
    found = pair.mismatch()
    assert found is not None
    return Difference(f"the modules differ{in_words(found, labels)}", _diff(shown, labels))


def in_words(found: Mismatch, labels: tuple[str, str]) -> str:
    """Describes a mismatch, as the end of a sentence that begins "... differs"."""
    try:
        left, right = map(describe.follow, found.roots, found.paths)
        place = found.place or describe.place(right) or describe.place(left)
        contrast = describe.contrast(left, right, labels)
        return f" in {place}: {contrast}" if place else f": {contrast}"
    except Exception:  # a node that Python cannot look into must not cost the verdict
        return f" at {found.paths[1]}"


def _underlined_blocks(
    mods: Sequence[Module], paths: Sequence[AccessPath], labels: tuple[str, str]
) -> tuple[Block, ...]:
    """Each side's text around the mismatch, which is underlined."""
    blocks = []
    for mod, path, label in zip(mods, paths, labels, strict=True):
        try:
            text = _underlined(mod, path)
        except Exception as error:  # TVM's printer throws on some IR
            blocks.append(Block(label, f"TVM cannot print it: {describe_error(error)}"))
        else:
            if text:
                blocks.append(Block(label, text, "marked"))
    return tuple(blocks)


def _underlined(mod: Module, path: AccessPath) -> str:
    """The underlined lines, with a few around them."""
    lines = print_module(mod, path_to_underline=[path]).split("\n")
    lines = lines[next(i for i, line in enumerate(lines) if line.startswith("class ")) :]
    marks = [index for index, line in enumerate(lines) if _CARETS.match(line)]
    if not marks:
        return ""
    last = marks[:_MOST_UNDERLINED][-1]
    after = ["    ..."] if last != marks[-1] else lines[last + 1 : last + 3]
    near = lines[max(marks[0] - 1 - textdiff.CONTEXT, 1) : last + 1] + after
    near = textwrap.dedent("\n".join(near)).rstrip().split("\n")
    out: list[str] = []
    for index, line in enumerate(near):
        if index and _CARETS.match(line):
            column = line.index("^")
            out[-1] = textdiff.clip(near[index - 1], column)
            out.append(textdiff.clip(line, column).replace(".", " ").rstrip())
        else:
            out.append(textdiff.clip(line))
    return "\n".join(out)


def _diff(mods: Sequence[Module], labels: tuple[str, str]) -> tuple[Block, ...]:
    """The diff of two printed modules; nothing if TVM cannot print them."""
    try:
        expected, actual = (_class_body(print_module(mod)) for mod in mods)
    except Exception:  # TVM's printer throws on some IR
        return ()
    text = textdiff.unified(expected, actual, labels)
    return (Block("diff", text, "diff"),) if text else ()


def _class_body(text: str) -> str:
    sizes, body = split_at_class(text)
    lines = (line[4:] for line in body.split("\n") if not line.startswith("#"))
    return (sizes + "\n".join(lines)).strip("\n").removesuffix("pass")
