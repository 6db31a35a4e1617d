"""`goldtest passes [WORD]`"""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Iterable

from goldtest.failure import UsageError, suggest
from goldtest.plan import selection
from goldtest.plan.model import Unit


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="goldtest passes",
        description="Lists the passes of the installed TVM that RUN can name.",
    )
    parser.add_argument("word", nargs="?", default="", metavar="WORD", help="a part of a name")
    parser.add_argument(
        "--coverage", nargs="+", metavar="PATH", help="say which of them these goldens run"
    )
    flags = parser.parse_args(argv)
    try:
        from goldtest.tvmapi.passes import catalog
    except ImportError as error:
        raise UsageError(f"TVM cannot be imported ({error}); run `goldtest doctor`") from None
    names = [name for name in catalog.catalog() if flags.word.lower() in name.lower()]
    if not names:
        hint = suggest(flags.word, (name.partition(".")[2] for name in catalog.catalog()))
        raise UsageError(f"no pass has '{flags.word}' in its name; {hint}".rstrip("; "))
    if flags.coverage:
        units, wanted = selection.collect(flags.coverage)
        _print_coverage(names, cases_by_pass(selection.narrow(units, lambda t: t.id in wanted)))
        return 0
    for name in names:
        parameters, summary = catalog.describe(name)
        print(f"{name}{parameters}" + (f"\n    {summary}" if summary else ""))
    return 0


def cases_by_pass(units: Iterable[Unit]) -> dict[str, set[tuple[str, str]]]:
    """The cases whose RUN names each pass. A case with a mistake runs nothing."""
    from goldtest.tvmapi.passes import catalog

    found = defaultdict(set)
    for unit in units:
        if unit.case is None or unit.tests[0].mistakes:
            continue
        for step in unit.case.steps:
            written = step.name.text.removeprefix("tvm.").replace(".transform.", ".")
            if len(names := catalog.matching(written)) == 1:
                found[names[0]].add((unit.source.path, unit.case.name))
    return found


def _print_coverage(names: list[str], cases: dict[str, set[tuple[str, str]]]) -> None:
    covered = [name for name in names if name in cases]
    print("run, with the number of cases:")
    print("".join(f"  {len(cases[name]):4}  {name}\n" for name in covered))
    print("not run:")
    print("".join(f"        {name}\n" for name in names if name not in cases))
    print(f"{len(covered)} of {len(names)} passes are named in a RUN")
