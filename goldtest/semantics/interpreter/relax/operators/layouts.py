"""Converts between a layout such as NHWC or NCHW4c and the plain one that an operator works in."""

from __future__ import annotations

import re

from goldtest.semantics.interpreter.relax.tensor import Tensor


def spatial_axes(count: int) -> str:
    return "DHW"[-count:]


def from_layout(x: Tensor, layout: str, plain: str) -> Tensor:
    """`x`, which is in `layout`, with one axis for each letter of `plain`."""
    letters = [letter for _, letter in _axes(layout)]
    for (factor, letter), length in zip(_axes(layout), x.shape, strict=False):
        if factor and int(factor) != length:
            raise x.context.unsupported(f"the layout {layout} for {length} along {letter}")
    order = []
    shape = []
    for name in plain:
        parts = [letters.index(letter) for letter in (name, name.lower()) if letter in letters]
        order += parts
        shape.append(x.shape[parts[0]] * (x.shape[parts[1]] if len(parts) > 1 else 1))
    return x.transpose(order).reshape(tuple(shape))


def to_layout(x: Tensor, plain: str, layout: str) -> Tensor:
    """The inverse of `from_layout`."""
    factors = {letter.upper(): int(factor) for factor, letter in _axes(layout) if factor}
    letters = []
    shape = []
    for name, length in zip(plain, x.shape, strict=True):
        if name not in factors:
            letters.append(name)
            shape.append(length)
        elif length % factors[name] == 0:
            letters += [name, name.lower()]
            shape += [length // factors[name], factors[name]]
        else:
            raise x.context.unsupported(f"the layout {layout} for {length} along {name}")
    return x.reshape(tuple(shape)).transpose([letters.index(name) for _, name in _axes(layout)])


def _axes(layout: str) -> list[tuple[str, str]]:
    return re.findall(r"(\d*)([A-Za-z])", layout)
