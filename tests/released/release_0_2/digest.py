# RUN: relax.EliminateCommonSubexpr
table = np.arange(100, dtype="float32") / 8

@I.ir_module
class Before:
    @R.function
    def main(x: R.Tensor((100,), "float32")):
        return R.multiply(R.add(x, R.const(table)), x)

# EXPECT:
@I.ir_module
class Expected:
    @R.function
    def main(x: R.Tensor((100,), dtype="float32")) -> R.Tensor((100,), dtype="float32"):
        gv: R.Tensor((100,), dtype="float32") = R.add(x, R.const(digest("2ec3a6ffe28f", (100,), "float32"), "float32"))
        gv1: R.Tensor((100,), dtype="float32") = R.multiply(gv, x)
        return gv1
