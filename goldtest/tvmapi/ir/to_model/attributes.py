"""The attributes and annotations that do not change what a statement computes.

Any other key of a `T.attr`, a loop, an allocation or a call has no model, unless the converter
gives it one. Two families need no rows, since no code generator sees them: the annotations of a
block that are no pragmas, which lowering drops, and the attributes of a function.
"""

from __future__ import annotations

from collections.abc import Iterable

#: Every build drops the statement that has this key.
SKIPPED = "pragma_debug_skip_region"

_WITHOUT_MEANING = frozenset(
    {
        # How to optimise.
        "disable_unroll",
        "double_buffer_scope",
        "double_buffer_write",
        "irregular_loop_mark",
        "pragma_auto_unroll_max_step",
        "pragma_loop_partition_hint",
        "pragma_parallel_stride_pattern",
        "pragma_scope",
        "pragma_unroll",
        "pragma_unroll_explicit",
        "pragma_vectorize",
        "software_pipeline_async_stages",
        "software_pipeline_order",
        "software_pipeline_stage",
        "tirx_hint",
        # Where code and data go.
        "buffer_data_alignment",
        "buffer_dim_align",
        "compute_scope",
        "device_id",
        "device_scope",
        "device_type",
        "disable_lower_builtin",
        "extern_scope",
        "storage_alignment",
        "target",
        "tirx.device_entry",
        "tirx.dyn_smem_bytes",
        "tirx.launch_bounds_max_blocks_per_cluster",
        "tirx.launch_bounds_min_blocks_per_sm",
        "tirx.volatile",
        # What the IR also says elsewhere.
        "buffer_bound",
        "fragment_layout",
        "fragment_shape",
        "hand_threaded",
        "launch_params",
    }
)
_HINTS_FOR_TUNING = "meta_schedule."


def refuse_unknown(keys: Iterable[object], what: str) -> None:
    """Raises NotImplementedError for a key that may have a meaning. `what` names its kind."""
    for key in map(str, keys):
        if key not in _WITHOUT_MEANING and not key.startswith(_HINTS_FOR_TUNING):
            raise NotImplementedError(f"the {what} {key!r}, whose meaning is not known")
