# Passes that die, hang, or give output that breaks a rule which holds for all of them.

# CASE: folding_a_division_by_zero
# The compiler should survive a constant that it cannot compute.
# XFAIL: *, reason="the pass runs the division in its own process", \
#        match="SIGFPE"
# RUN: relax.FoldConstant
# VERIFY: well_formed
@R.function
def before():
    with R.dataflow():
        out = R.floor_mod(R.const([5], "int32"), R.const([0], "int32"))
        R.output(out)
    return out

# CASE: narrowing_inside_a_block
# The loop and the block's axis should become 32 bits wide.
# XFAIL: tvm>=0.27, reason="the pass dies on a block", \
#        match="SIGSEGV"
# RUN: tirx.NarrowDataType(32)
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((T.int64(4),), "int32")):
    for i in range(T.int64(4)):
        with T.sblock("clear"):
            v = T.axis.spatial(T.int64(4), i)
            A[v] = 0

# CASE: unrolling_without_a_limit
# A billion iterations should be refused, not written out.
# XFAIL: *, reason="a marked loop is unrolled whatever its extent", \
#        match="timed out"
# RUN: tirx.UnrollLoop
# TIMEOUT: 2
# RAISES: {{[Uu]nroll}}
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32")):
    for i in T.unroll(1000000000):
        A[0] = i

# CASE: simplifier_stops_early
# A second run should find nothing more to simplify.
# XFAIL: *, reason="a quotient and a remainder swap places in the second run", \
#        match="not idempotent"
# RUN: tirx.StmtSimplify
# VERIFY: idempotent
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32"), row: T.int32, column: T.int32):
    A[0] = (column // 8 * 8 + column % 8 + row * 10) // 2 % 5

# CASE: device_scope_parses_back_differently
# What TVM prints should parse to the same module.
# XFAIL: *, reason="the parser puts a second root block around the attribute", \
#        match="fails the roundtrip"
# RUN: s_tir.DecorateDeviceScope
# VERIFY: roundtrip
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for i in range(2):
        with T.sblock("clear"):
            v = T.axis.spatial(2, i)
            A[v] = 0

# CASE: fragment_allocation_loses_its_scope
# The fragment should still be defined where it is filled.
# XFAIL: *, reason="the attributes enclose the allocation but not its uses", \
#        match="undefined variable Sum"
# RUN: s_tir.InferFragment
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before():
    Sum = T.alloc_buffer((256,), "float32", scope="wmma.accumulator")
    T.tvm_fill_fragment(Sum.data, 16, 16, 16, 0, T.float32(0))

# CASE: lazy_loads_inside_dataflow
# The calls that fetch weights are impure, so they cannot stay in a dataflow block.
# XFAIL: *, reason="the pass assumes that ToNonDataflow has run", \
#        match="occurs within a dataflow block"
# RUN: relax.LazyTransformParams
# VERIFY: well_formed
@I.ir_module
class Before:
    @R.function
    def transform_params(weights: R.Tuple(R.Tensor((2,), "float32"))):
        with R.dataflow():
            out = (R.negative(weights[0]),)
            R.output(out)
        return out

# CASE: renaming_a_relax_function
# A Relax function should take its exported name, as a PrimFunc does.
# XFAIL: *, reason="an internal check of the BlockBuilder fails", \
#        match="does not appear in the de-duplication map"
# RUN: relax.NormalizeGlobalVar
# ALLOW: ill_formed
# CHECK: def identity(
def before():
    x = relax.Var("x", relax.TensorType([4], "float32"))
    function = relax.Function([x], relax.SeqExpr([], x), x.ty)
    return tvm.IRModule({"draft": function.with_attr("global_symbol", "identity")})

# CASE: entry_is_marked_in_the_callers_module
# The module that was passed in should stay as it was.
# XFAIL: *, reason="the pass writes to its argument", \
#        match="changed the module that it was given"
# RUN: tirx.AnnotateEntryFunc
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32")):
    A[0] = 0

# CASE: kernel_is_split_in_the_callers_module
# The module that was passed in should stay as it was.
# XFAIL: *, reason="the pass writes to its argument", \
#        match="changed the module that it was given"
# RUN: tirx.SplitHostDevice
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32")):
    T.func_attr({"target": T.target("opencl", host="c")})
    tx = T.launch_thread("threadIdx.x", 8)
    A[tx] = 0

# CASE: device_is_replaced_in_the_callers_module
# The module that was passed in should stay as it was.
# XFAIL: *, reason="the pass writes to its argument", \
#        match="changed the module that it was given"
# RUN: relax.UpdateVDevice(I.vdevice("opencl"), 0)
# VERIFY: well_formed
@I.ir_module
class Before:
    I.module_global_infos({"vdevice": [I.vdevice("c")]})

    @R.function
    def main(x: R.Tensor((4,), "float32", "c")):
        return x

# CASE: c_has_no_vector_types
# A vectorized loop should compile as C.
# XFAIL: target=c, reason="the C source uses float4 and does not define it", \
#        match="float4"
# EXEC: llvm, c
# REF: A=A + 2
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32")):
    for i in T.vectorized(4):
        A[i] = A[i] + T.float32(2)
