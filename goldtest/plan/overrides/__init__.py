"""Lets the header's code see the values with which a case replaces its own.

Planning calls `combine`, and loading runs the result under a `ChangeGuard`. Nothing outside this
folder imports its modules. The rules are released behaviour: keep them, and add none.
"""

from goldtest.plan.overrides.late_changes import ChangeGuard
from goldtest.plan.overrides.merging import combine, without_definitions
from goldtest.plan.overrides.shared_objects import shared_object
from goldtest.plan.overrides.uses import is_plain_function

__all__ = ["ChangeGuard", "combine", "is_plain_function", "shared_object", "without_definitions"]
