# RUN: tirx.RemoveNoOp
@T.prim_func(s_tir=True)
def plain(A: T.Buffer((8,), "int32")):
    for i in range(8):
        with T.sblock("b"):
            v = T.axis.spatial(8, i)
            A[v] = 1

factor = 4
sch = s_tir.Schedule(plain)
outer, inner = sch.split(sch.get_loops("b")[0], [None, factor])
before = sch.mod
expected = tirx.transform.RemoveNoOp()(sch.mod)

# CASE: the_headers_golden

# CASE: a_value_that_a_schedule_reads
# CHECK: T.grid(4, 2)
factor = 2

# CASE: names_of_a_line_that_works_on_an_object
# CHECK: T.grid(2, 4)
outer, inner = 1, 2

# CASE: the_golden
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((8,), "int32")):
    T.func_attr({"global_symbol": "plain"})
    for i, j in T.grid(2, 4):
        with T.sblock("b"):
            v = T.axis.spatial(8, i * 4 + j)
            A[v] = 1
