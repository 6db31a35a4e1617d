# Passes over whole functions: which exist, what they are called with, and where they run.
#
# Two of them change the module that they are given (see known_bugs/invariants.py), hence the ALLOWs.

CUDA = Target({"kind": "cuda", "arch": "sm_80"}, host="c")

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in range(4):
        A[i] = i

# CASE: target_is_bound
# A function with no target gets the one that is given.
# RUN: tirx.BindTarget(Target("c"))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    T.func_attr({"target": T.target({"keys": ["cpu"], "kind": "c", "tag": ""})})
    for i in range(4):
        A[i] = i

# CASE: own_target_is_kept
# A function that names a target keeps it.
# RUN: tirx.BindTarget(Target("llvm"))
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32")):
    T.func_attr({"target": T.target("c")})
    A[0] = 1

# CASE: only_function_is_the_entry
# A module of one function has an obvious entry point.
# RUN: tirx.AnnotateEntryFunc
# ALLOW: mutation
# VERIFY: idempotent
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    T.func_attr({"tirx.is_entry_func": True})
    for i in range(4):
        A[i] = i

# CASE: two_public_functions_have_no_entry
# The pass does not guess.
# RUN: tirx.AnnotateEntryFunc
# EXPECT: unchanged
@I.ir_module
class Before:
    @T.prim_func(s_tir=True)
    def clear(A: T.Buffer((1,), "int32")):
        A[0] = 0

    @T.prim_func(s_tir=True)
    def fill(A: T.Buffer((1,), "int32")):
        A[0] = 1

# CASE: apply_maps_over_functions
# A Python function from PrimFunc to PrimFunc serves as a pass.
# RUN: tirx.Apply(lambda function: function.with_attr("tirx.noalias", True))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    T.func_attr({"tirx.noalias": True})
    for i in range(4):
        A[i] = i

# CASE: filter_drops_functions
# Only the functions that satisfy the condition are left.
# RUN: tirx.Filter(lambda function: len(function.params) == 2)
@I.ir_module
class Before:
    @T.prim_func(s_tir=True)
    def clear(A: T.Buffer((1,), "int32")):
        A[0] = 0

    @T.prim_func(s_tir=True)
    def fill(A: T.Buffer((1,), "int32"), value: T.int32):
        A[0] = value

# EXPECT:
@I.ir_module
class Expected:
    @T.prim_func(s_tir=True)
    def fill(A: T.Buffer((1,), "int32"), value: T.int32):
        A[0] = value

# CASE: private_callee_is_inlined
# The callee's body takes the place of each call, and the callee goes.
# RUN: tirx.InlinePrivateFunctions
# EXEC: llvm
# REF: A=A + [5, 0, 0, 7]
@I.ir_module
class Before:
    @T.prim_func(private=True, s_tir=True)
    def bump(data: T.handle("int32"), index: T.int32, amount: T.int32):
        View = T.decl_buffer((4,), "int32", data=data)
        View[index] = View[index] + amount

    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((4,), "int32")):
        Before.bump(A.data, 0, 5)
        Before.bump(A.data, 3, 7)

# EXPECT:
@I.ir_module
class Expected:
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((4,), "int32")):
        View = T.decl_buffer((4,), "int32", data=A.data)
        View[0] = View[0] + 5
        View_1 = T.decl_buffer((4,), "int32", data=A.data)
        View_1[3] = View_1[3] + 7

# CASE: shared_variables_are_renewed
# Two functions that are one object get variables of their own.
# RUN: tirx.ConvertSSA
# ALLOW: ill_formed
# VERIFY: well_formed, no_parameter_is_shared
def no_parameter_is_shared(given, result):
    assert given["first"].params[0].same_as(given["second"].params[0])
    return not result["first"].params[0].same_as(result["second"].params[0])

def before():
    n = tirx.Var("n", "int32")
    function = tirx.PrimFunc([n], tirx.Evaluate(n))
    return tvm.IRModule({"first": function, "second": function})

# CASE: variable_bound_twice
# Two loops may not share one variable.
# RUN: tirx.VerifySSA
# ALLOW: ill_formed
# RAISES: not in SSA form
def before():
    i = tirx.Var("i", "int32")
    binding = tirx.Bind(i, tirx.const(1, "int32"))
    again = tirx.Bind(i, tirx.const(2, "int32"))
    return tirx.PrimFunc([], tirx.SeqStmt([binding, again, tirx.Evaluate(i)]))

# CASE: kernel_is_split_off
# The threaded region becomes a device function, and the host launches it with its extents.
# COM: 0.26 has no T.call_ffi_kernel.
# REQUIRES: tvm>=0.27
# RUN: tirx.BindTarget(CUDA) | tirx.SplitHostDevice
# ALLOW: mutation
@I.ir_module
class Before:
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((64,), "float32"), value: T.float32):
        bx = T.launch_thread("blockIdx.x", 4)
        tx = T.launch_thread("threadIdx.x", 16)
        A[bx * 16 + tx] = value

# EXPECT:
@I.ir_module
class Expected:
    @T.prim_func(s_tir=True)
    def main_kernel(A_ptr: T.handle("float32", "global"), value: T.float32):
        T.func_attr({"calling_conv": 2, "target": T.target({"arch": "sm_80", "keys": ["cuda", "gpu"], "kind": "cuda", "max_num_threads": 1024, "tag": "", "thread_warp_size": 32}), "tirx.is_global_func": True, "tirx.kernel_launch_params": ["blockIdx.x", "threadIdx.x"], "tirx.noalias": True})
        A = T.decl_buffer((64,), data=A_ptr)
        with T.launch_thread("blockIdx.x", 4) as bx:
            tx = T.launch_thread("threadIdx.x", 16)
            A[bx * 16 + tx] = value

    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((64,), "float32"), value: T.float32):
        T.func_attr({"target": T.target({"arch": "sm_80", "host": {"keys": ["cpu"], "kind": "c", "tag": ""}, "keys": ["cuda", "gpu"], "kind": "cuda", "max_num_threads": 1024, "tag": "", "thread_warp_size": 32})})
        T.call_ffi_kernel("main_kernel", A.data, value, 4, 16, launch_params=["blockIdx.x", "threadIdx.x"], ret_ty="int32")

# CASE: thread_axis_is_remapped
# A launch over threadIdx.x becomes one over threadIdx.y.
# RUN: tirx.RemapThreadAxis({"threadIdx.x": tvm.te.thread_axis("threadIdx.y")})
# CHECK: [[THREAD:[a-zA-Z_]+]] = T.launch_thread("threadIdx.y", 8)
# CHECK-NEXT: A{{\[}}[[THREAD]]] = 1
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32")):
    tx = T.launch_thread("threadIdx.x", 8)
    A[tx] = 1

# CASE: packed_signature
# The function takes an argument array, and checks the count, rank, type and shape.
# RUN: tirx.BindTarget(Target("llvm", host="llvm")) | tirx.MakePackedAPI
# CHECK-LABEL: def main(
# CHECK-SAME: num_args: T.int32
# CHECK: assert num_args == 1
# CHECK-DAG: ndim
# CHECK-DAG: dtype
# CHECK-DAG: shape[0]
# CHECK: for i in range(4):

# CASE: private_function_is_not_packed
# Only other functions of the module call it, so its signature stays.
# RUN: tirx.MakePackedAPI
# EXPECT: unchanged
@T.prim_func(private=True, s_tir=True)
def before(A: T.Buffer((1,), "int32")):
    T.func_attr({"target": T.target("c", host="c")})
    A[0] = 1

# CASE: whole_lowering
# The default pipeline takes a block to a packed function with a flat loop nest.
# RUN: pipeline("tirx.default")
# FILECHECK: implicit_not=["T.sblock"]
# CHECK: "tirx.is_entry_func": True
# CHECK: for i, j in T.grid(2, 3):
# CHECK-NEXT: [i * 3 + j] = j
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 3), "int32")):
    for i, j in T.grid(2, 3):
        with T.sblock("fill"):
            vi, vj = T.axis.remap("SS", [i, j])
            A[vi, vj] = vj

# CASE: printed_layout
# Functions are printed in the order of their names, with an empty line between them.
# FILECHECK: match_full_lines, strict_whitespace
# CHECK:    def clear(A: T.Buffer((2, 2), "int32")):
# CHECK-NEXT:        A[0, 0] = 0
# CHECK-EMPTY:
# CHECK-NEXT:    @T.prim_func(s_tir=True)
# CHECK-NEXT:    def gather(A: T.Buffer((4,), "int32")):
# CHECK-NEXT{LITERAL}:        A[0] = A[A[1]]
@I.ir_module
class Before:
    @T.prim_func(s_tir=True)
    def gather(A: T.Buffer((4,), "int32")):
        A[0] = A[A[1]]

    @T.prim_func(s_tir=True)
    def clear(A: T.Buffer((2, 2), "int32")):
        A[0, 0] = 0
