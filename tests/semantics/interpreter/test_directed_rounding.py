from fractions import Fraction

import numpy as np
import pytest

from goldtest.semantics.interpreter.directed_rounding import rounded

EXACT = {
    "add": lambda a, b, c: a + b,
    "sub": lambda a, b, c: a - b,
    "mul": lambda a, b, c: a * b,
    "fma": lambda a, b, c: a * b + c,
}


@pytest.mark.parametrize("op", EXACT)
def test_each_direction_gives_its_neighbour_of_the_exact_result(op):
    random = np.random.default_rng(0)
    operands = (random.normal(size=(3, 200)) * 2.0 ** random.integers(-40, 40, (3, 200))).astype(
        "f"
    )
    given = list(operands.astype(float)[: 3 if op == "fma" else 2])
    results = [rounded(f"{op}.{mode}", given, wide=False) for mode in ("rm", "rp", "rz", "rn")]
    for row, down, up, inwards, nearest in zip(operands.T.tolist(), *results, strict=True):
        exact = EXACT[op](*map(Fraction, row))
        below, above = exact - Fraction(float(down)), Fraction(float(up)) - exact
        assert min(below, above) >= 0
        assert up == (down if below == 0 else np.nextafter(down, np.float32(np.inf)))
        assert inwards == min(down, up, key=abs)
        assert below == above or nearest == (down if below < above else up)


def test_denormals_are_flushed_in_operands_and_results():
    tiny, large = np.float64(np.float32(1e-40)), np.float64(2.0**100)
    assert rounded("mul.rn", [tiny, large], wide=False) > 0
    assert rounded("mul.rn.ftz", [tiny, large], wide=False) == 0
    assert rounded("mul.rn.ftz", [1 / large, np.float64(2.0**-40)], wide=False) == 0
