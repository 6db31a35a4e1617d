# PROVE:
@T.prim_func(s_tir=True)
def before(A: T.Buffer((6, 10), "int32"), O: T.Buffer((6,), "int32")):
    for i, k in T.grid(6, 10):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                O[vi] = 0
            O[vi] = O[vi] + A[vi, vk]

# CASE: proved
# RUN: schedule(lambda sch: sch.split(sch.get_loops("sum")[1], [None, 4]))
