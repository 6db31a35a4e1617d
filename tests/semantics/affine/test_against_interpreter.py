"""A small sample of benchmarks/affine_soundness.py."""

from collections import Counter
from pathlib import Path
from random import Random


def test_random_pairs_never_contradict_the_interpreter(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    import affine_soundness as script

    counts = Counter()
    for family in (script.loops, script.gpu_rules, script.graphs, script.barriers):
        for seed in range(10, 16):
            if (pair := script.pair_of(seed, family)) is not None:
                placed = family is script.barriers
                verdict, truth, contradictions = script.examine(pair, placed, Random(seed))
                assert not contradictions, (family.__name__, seed)
                counts[verdict, truth] += 1
    assert counts["proved", "agree"] >= 8 and counts["in doubt", "differ"] >= 4, counts
