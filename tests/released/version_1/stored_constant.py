# RUN: relax.BindParams("main", {"table": np.arange(100, dtype="int32")})
@I.ir_module
class Before:
    @R.function
    def main(x: R.Tensor((100,), "int32"), table: R.Tensor((100,), "int32")):
        return R.add(x, table)

# EXPECT:
@I.ir_module
class Expected:
    @R.function
    def main(x: R.Tensor((100,), dtype="int32")) -> R.Tensor((100,), dtype="int32"):
        gv: R.Tensor((100,), dtype="int32") = R.add(x, R.const(stored("stored_constant.02b3f4e45e65.npy"), "int32"))
        return gv
