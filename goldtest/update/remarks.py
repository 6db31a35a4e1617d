"""Says what an update changed, with one remark for many changes of the same shape."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping

from goldtest import grouping
from goldtest.result import Result


def of_updates(updates: Mapping[str, str], results: Mapping[str, Result]) -> list[str]:
    """`updates` has a sentence for each change, by the id of its first test.

    Where some changes are common, the rare ones come last, each with its diff.
    """
    groups = grouping.groups(results[name] for name in updates)
    if not any(group.is_common for group in groups):
        return list(updates.values())
    grouped = {result.id for group in groups for result in group.results}
    remarks = [sentence for name, sentence in updates.items() if name not in grouped]
    for group in groups:
        remarks.append(f"{group.title}{', as in' if group.is_common else ''}:")
        for result in group.results[:1] if group.is_common else group.results:
            remarks.append(f"  {updates[result.id]}")
            if result.diff is not None:
                remarks.append(textwrap.indent(result.diff.text, "    "))
    return remarks
