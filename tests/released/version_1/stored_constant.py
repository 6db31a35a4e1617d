# RUN: relax.FoldConstant
table = relax.const(np.arange(100, dtype="int32"))

@I.ir_module
class Before:
    @R.function
    def main(x: R.Tensor((100,), "int32")):
        doubled = R.add(table, table)
        return R.add(x, doubled)

# EXPECT: text
Expected = r'''
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((100,), dtype="int32")) -> R.Tensor((100,), dtype="int32"):
        doubled: R.Tensor((100,), dtype="int32") = R.add(metadata["ir.GenericConst"][0], metadata["ir.GenericConst"][0])
        gv1: R.Tensor((100,), dtype="int32") = R.add(x, doubled)
        return gv1
# metadata["ir.GenericConst"][0] is int32[100] with digest 02b3f4e45e65
'''
