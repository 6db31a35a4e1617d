"""Breaks long expressions and directives into lines."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

WIDTH = 100
_BEFORE_KEY = re.compile(r'(?<=,) (?="\w+": )')


def is_literal(text: str) -> bool:
    """Whether the text is a Python literal."""
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return False
    return True


def assignment(name: str, text: str) -> str:
    """The statement `name = text`, wrapped to the width of a line."""
    return _lines(f"{name} = ", ast.parse(text, mode="eval").body, text.encode(), "", "")


def _lines(lead: str, node: ast.expr, text: bytes, indent: str, tail: str) -> str:
    def source(part: ast.expr) -> str:
        return text[part.col_offset : part.end_col_offset].decode()

    whole = f"{indent}{lead}{source(node)}{tail}\n"
    if len(whole) <= WIDTH + 1:
        return whole
    if isinstance(node, ast.Call):
        opening, closing = f"{source(node.func)}(", ")"
        items = [("", a) for a in node.args] + [(f"{k.arg}=", k.value) for k in node.keywords]
    elif isinstance(node, ast.Dict):
        opening, closing = "{", "}"
        items = [(f"{source(k)}: ", v) for k, v in zip(node.keys, node.values, strict=True) if k]
    elif isinstance(node, ast.List | ast.Tuple):
        opening, closing = ("[", "]") if isinstance(node, ast.List) else ("(", ")")
        items = [("", item) for item in node.elts]
    else:
        return whole
    inner = indent + "    "
    if all(not key and isinstance(item, ast.Constant | ast.UnaryOp) for key, item in items):
        rows = _filled([f"{source(item)}," for _, item in items], WIDTH - len(inner))
        body = "".join(f"{inner}{row}\n" for row in rows)
    else:
        body = "".join(_lines(key, item, text, inner, ",") for key, item in items)
    return f"{indent}{lead}{opening}\n{body}{indent}{closing}{tail}\n"


def directive(name: str, parts: Sequence[str], separator: str) -> str:
    """Empty if there are no parts."""
    if not parts:
        return ""
    words = [part + separator for part in parts[:-1]] + [parts[-1]]
    width = WIDTH - len(f"# {name}:  \\")
    split = (_BEFORE_KEY.split(word) if len(word) > width else [word] for word in words)
    rows = _filled([part for parts in split for part in parts], width)
    return f"# {name}: " + f" \\\n# {' ' * len(name)}  ".join(rows) + "\n"


def _filled(words: Sequence[str], width: int) -> list[str]:
    rows: list[str] = []
    for word in words:
        if rows and len(rows[-1]) + 1 + len(word) <= width:
            rows[-1] += f" {word}"
        else:
            rows.append(word)
    return rows
