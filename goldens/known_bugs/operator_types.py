# Relax operators for which TVM infers a shape that their result does not have.

# CASE: descending_range_is_too_long
# 5, 2 and -1 are three elements.
# XFAIL: *, reason="the length is rounded as for a positive step", match="R.Tensor((3,)"
# CHECK: def main() -> R.Tensor((3,), dtype="int64")
@R.function
def before():
    return R.arange(5, -3, -3, dtype="int64")

# CASE: cartesian_meshgrid_is_transposed
# With indexing="xy", the first two axes change places.
# XFAIL: *, reason="type inference ignores indexing", match="R.Tensor((3, 2)"
# CHECK: -> R.Tuple(R.Tensor((3, 2), dtype="float32")
@R.function
def before(x: R.Tensor((2,), "float32"), y: R.Tensor((3,), "float32")):
    return R.meshgrid((x, y), indexing="xy")
