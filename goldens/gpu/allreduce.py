# A reduction across threads, with every axis on its own thread index.
#
# The widths lie below, at and above a warp, and some are no powers of two: each takes another
# path through LowerThreadAllreduce. On Metal the path also depends on the target's most threads.
#
# RUN: specialize(planes=planes, rows=rows, width=width) | schedule(one_thread_an_element)
# EXEC: opencl, cuda(arch="sm_80"), metal(max_num_threads=max(256, planes * rows * width)), atol=1e-4
# REF: B=getattr(np, op)(A, axis=-1)

from tvm import te


def before():
    shape = (2, te.var("planes"), te.var("rows"), te.var("width"))
    A = te.placeholder(shape, "float32", name="A")
    k = te.reduce_axis((0, shape[-1]), name="k")
    B = te.compute(shape[:-1], lambda b, p, r: getattr(te, op)(A[b, p, r, k], axis=k), name="B")
    return te.create_prim_func([A, B])


def one_thread_an_element(sch):
    threads = ["blockIdx.x", "threadIdx.z", "threadIdx.y", "threadIdx.x"]
    for loop, thread in zip(sch.get_loops(sch.get_sblock("B")), threads, strict=True):
        sch.bind(loop, thread)


# CASE: sample
# PARAM: op in ["sum", "max"], \
#        (planes, rows, width) in [(1, 1, 2), (4, 3, 12), (1, 4, 32), (2, 1, 100), (1, 3, 256), (1, 1, 1024)]

# CASE: sweep
# REQUIRES: slow
# PARAM: op in ["sum", "max"], planes in [1, 2, 4], rows in [1, 3, 4], \
#        width in [2, 5, 12, 16, 32, 40, 64, 100, 128, 250, 512, 1024] if planes * rows * width <= 1024

# CASE: no_data_race
# PARAM: op in ["sum"], planes in [2], rows in [3], width in [40]
# EXEC: opencl, cuda(arch="sm_80"), metal, sanitize=True
