"""Tables of cases that run as one golden file, since each run has to import TVM."""

import textwrap

import pytest


@pytest.fixture(scope="module")
def verdict(request, run_module):
    """Asserts that a case of the module's CASES has its status and says its phrases.

    CASES maps a name to (source, status, phrases...), and HEADER stands above them all.
    A phrase that starts with `!` must not be said.
    """
    cases = request.module.CASES
    source = textwrap.dedent(getattr(request.module, "HEADER", ""))
    source += "".join(f"\n# CASE: {name}\n{textwrap.dedent(c[0])}\n" for name, c in cases.items())
    out = run_module(source, "-j1")

    def check(name):
        _, status, *phrases = cases[name]
        rows = [row for row in out.tests if row["case"] == name]
        assert rows, out.text
        for row in rows:
            assert row["status"] == status, row["message"]
            # The message quotes the case's source, where a phrase would be found by accident.
            said = [line for line in row["message"].split("\n") if " | " not in line]
            for phrase in phrases:
                is_wanted = not phrase.startswith("!")
                assert (phrase.removeprefix("!") in "\n".join(said)) == is_wanted, row["message"]
        return rows

    return check
