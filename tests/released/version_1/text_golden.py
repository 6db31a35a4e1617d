# RUN: add_note
def add_note(mod):
    return tvm.IRModule({"main": mod["main"].with_attr("note", tvm.ir.Range(0, 4)).with_attr("span", tvm.ir.SourceName("a"))})

@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    A[0] = A[1]

# EXPECT: text
Expected = r'''
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((2,), "int32")):
        T.func_attr({"note": T.Range(0, 4), "span": metadata["ir.SourceName"][0]})
        A[0] = A[1]
# metadata["ir.SourceName"][0] is a SourceName with hash 51fa799a48571110
'''
