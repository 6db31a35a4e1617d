# Passes that convert a type or a layout, and change the values with it.

# CASE: zero_becomes_a_small_number
# The conversion to float32 adds the exponent's bias to a zero too.
# XFAIL: *, reason="the pass treats zero as a normal number", \
#        match="tirx.FP8ComputeLegalize{{.*}} is the first step"
# RUN: tirx.BindTarget(Target("llvm")) | tirx.FP8ComputeLegalize("float32")
# EXEC: llvm
# INPUT: A=[0, 1] => B=[0, 1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "float8_e4m3fn"), B: T.Buffer((2,), "float32")):
    for i in range(2):
        B[i] = T.Cast("float32", A[i])

# CASE: repeat_flattens_the_new_layout
# With no axis, repeat flattens its operand, so it needs the original layout back.
# XFAIL: *, reason="the pass leaves the operand in the new layout", \
#        match="relax.ConvertLayout{{.*}} is the first step"
# RUN: relax.ConvertLayout({"relax.nn.conv2d": ["NHWC", "OHWI"]})
# EXEC: llvm
@R.function
def before(x: R.Tensor((1, 2, 2, 2), "float32"), w: R.Tensor((2, 2, 1, 1), "float32")):
    with R.dataflow():
        y = R.nn.conv2d(x, w)
        out = R.repeat(y, 2)
        R.output(out)
    return out
