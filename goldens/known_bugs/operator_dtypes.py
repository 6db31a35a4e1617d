# Relax operators whose legalisation gives another dtype than type inference does.
# RUN: relax.LegalizeOps
# EXEC: interp

# CASE: eye_like_ignores_its_dtype
# XFAIL: *, reason="the kernel has the dtype of x", match="is float32"
@R.function
def before(x: R.Tensor((2, 2), "float32")):
    return R.eye_like(x, dtype="int32")

# CASE: resize_ignores_its_out_dtype
# XFAIL: *, reason="the attribute is not passed on", match="is float32"
@R.function
def before(x: R.Tensor((1, 1, 2, 2), "float32")):
    return R.image.resize2d(x, (1, 2), out_dtype="float16")

# CASE: mean_of_integers_is_widened
# XFAIL: *, reason="the kernel divides by a count of 64 bits", match="is int64"
@R.function
def before(x: R.Tensor((2, 2), "int32")):
    return R.mean(x, axis=0)

# CASE: batch_norm_of_float16_is_widened
# XFAIL: *, reason="epsilon is added as a float32", match="is float32"
@R.function
def before(x: R.Tensor((1, 2), "float16"), v: R.Tensor((2,), "float16")):
    return R.nn.batch_norm(x, v, v, v, R.abs(v), axis=1, training=False)[0]
