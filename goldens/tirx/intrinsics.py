# The last passes before code generation, which spell out operators and runtime calls.

# CASE: floor_division_by_a_power_of_two
# Quotient and remainder become a shift and a mask, which are right for negative numbers too.
# RUN: tirx.LowerIntrin
# EXEC: llvm
# INPUT: A=[-9, -1, 0, 13]
# REF: A=A // 4 * 10 + A % 4
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    T.func_attr({"target": T.target("c")})
    for i in range(4):
        A[i] = A[i] // 4 * 10 + A[i] % 4

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    T.func_attr({"target": T.target({"keys": ["cpu"], "kind": "c", "tag": ""})})
    for i in range(4):
        A[i] = (A[i] >> 2) * 10 + (A[i] & 3)

# CASE: floor_division_of_unknown_sign
# C's division truncates, so a negative dividend needs a correction.
# RUN: tirx.BindTarget(Target("llvm")) | tirx.LowerIntrin
# CHECK: T.Div(A[i], 3)
# CHECK-NOT: //
# EXEC: llvm
# INPUT: A=[-7, -3, 0, 8] => A=[-3, -1, 0, 2]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in range(4):
        A[i] = A[i] // 3

# CASE: exp_is_the_targets_own
# One operator becomes another call on each target.
# PARAM: kind in ["llvm", "opencl", "c"]
# RUN: tirx.BindTarget(Target(kind)) | tirx.LowerIntrin
# CHECK-NOT: T.exp(
# VERIFY: calls_the_library
def calls_the_library(given, result):
    call = {"llvm": "T.call_llvm_pure_intrin", "opencl": '"exp"', "c": '"expf"'}[kind]
    return call in result.script()

@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "float32")):
    A[0] = T.exp(A[0])

# CASE: packed_call_fills_a_stack
# The arguments are written to an array, one type tag and one value each.
# RUN: tirx.BindTarget(Target("llvm")) | tirx.LowerTVMBuiltin
# CHECK: T.tvm_stack_alloca("tvm_ffi_any"
# CHECK-COUNT-4: T.tvm_struct_set(
# CHECK: T.call_packed_lowered("report",
@T.prim_func(s_tir=True)
def before(n: T.int32):
    T.call_packed("report", n, T.float32(0.5))

# CASE: large_temporary_uses_the_workspace
# What is too large for the stack is taken from the runtime and given back.
# RUN: tirx.BindTarget(Target("llvm")) | tirx.LowerTVMBuiltin
# CHECK: T.TVMBackendAllocWorkspace(1, 0, T.uint64(16384),
# CHECK: T.TVMBackendFreeWorkspace(1, 0,
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "float32")):
    T.attr("default", "device_id", 0)
    T.attr("default", "device_type", 1)
    Large = T.alloc_buffer((4096,), "float32")
    Large[4095] = A[0]
    A[0] = Large[4095]

# CASE: thread_loops_become_launches
# In TIRx, as in blocks, a loop bound to a thread becomes a launch.
# RUN: tirx.LowerTIRxOpaque
@T.prim_func
def before(A: T.Buffer((32,), "int32")):
    for bx in T.thread_binding(4, thread="blockIdx.x"):
        for tx in T.thread_binding(8, thread="threadIdx.x"):
            A[bx * 8 + tx] = bx

# EXPECT:
@T.prim_func
def expected(A: T.Buffer((32,), "int32")):
    bx = T.launch_thread("blockIdx.x", 4)
    tx = T.launch_thread("threadIdx.x", 8)
    A[bx * 8 + tx] = bx
