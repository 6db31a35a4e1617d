"""Random headers and cases, against a model of what each should see."""

import random

from goldtest.failure import Mistake, Span
from goldtest.plan import roles
from goldtest.plan.model import Case
from goldtest.plan.overrides import ChangeGuard
from goldtest.syntax import python

DEFAULTS = ["N = 1", "K = 2"]
HELPERS = [
    "s = [0]",
    "def f(): return (N,)",
    "def g(x): return (K, x, tuple(s))",
    "def grow(x): s.append(x)",
    "table = [f]",
]
VALUES = ["N", "K", "f()", "g(N)", "g(3)", "tuple(s)", "s[:]", "table[0]()", "7"]
HEADER_LINES = ["s.append({value})", "_{i} = grow({value})", *["h{i} = {value}"] * 4]
CASE_LINES = [
    "N = 1{i}",
    "K = 1{i}",
    "N = int('1{i}')",
    "s.append({value})",
    *["c{i} = {value}"] * 3,
]


def program(seed):
    rng, values, sections = random.Random(seed), [*VALUES], []
    for forms in (HEADER_LINES, CASE_LINES):
        sections.append([])
        for i in range(rng.randint(1, 5)):
            line = rng.choice(forms).format(i=i, value=rng.choice(values))
            if line[0] in "hc":
                values.append(line[:2])
            sections[-1].append(line)
    return sections


def modelled(header, own):
    """The header with the case's last values, and then the case as plain Python runs it."""
    namespace = {}
    last_values = [line for line in own if line[0] in "NK"]
    exec("\n".join([*DEFAULTS, *last_values, *HELPERS, *header, *DEFAULTS, *own]), namespace)
    return namespace


def loaded(header, own):
    """None if goldtest refuses the case."""
    lines = [*DEFAULTS, *HELPERS, *header, *own]
    start = len(lines) - len(own) + 1
    first = roles.Code(python.statements("t.py", lines, 1, start - 1))
    second = roles.Code(python.statements("t.py", lines, start, len(lines)))
    merged = roles.merge(first, second, True, [], [])
    if merged.mistakes:
        return None
    namespace = {}
    case = Case("a", Span("t.py", start), len(lines), merged.statements)
    guard = ChangeGuard(case, namespace, [], repr)
    try:
        for statement in merged.statements:
            guard.before(statement)
            exec(statement.source, namespace)
            guard.after(statement)
    except Mistake:
        return None
    return namespace


def data(namespace):
    return {name: value for name, value in namespace.items() if name[0] in "hcsNK"}


def test_a_case_sees_what_the_model_sees_or_is_refused():
    programs = [program(seed) for seed in range(2000)]
    accepted = [(p, found) for p in programs if (found := loaded(*p)) is not None]
    assert len(accepted) > 0.75 * len(programs)
    for sections, found in accepted:
        assert data(found) == data(modelled(*sections)), sections
