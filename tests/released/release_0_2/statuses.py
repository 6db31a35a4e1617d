# CASE: refuted
# RUN: tirx.RemoveNoOp | store_two
# PROVE:
@T.prim_func(s_tir=True)
def before(O: T.Buffer((1,), "int32")):
    O[0] = 1

@T.prim_func(s_tir=True)
def wrong(O: T.Buffer((1,), "int32")):
    O[0] = 2

def store_two(mod):
    return wrong.with_attr("global_symbol", "main")
