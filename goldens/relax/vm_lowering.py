# From calls of kernels to the allocations and builtins that the virtual machine runs.

explicit = tvm.transform.Sequential([relax.transform.RemovePurityChecking(), relax.transform.CallTIRRewrite()])

@I.ir_module
class Before:
    @T.prim_func(private=True, s_tir=True)
    def step(A: T.Buffer((4,), "int32"), B: T.Buffer((4,), "int32")):
        for i in range(4):
            B[i] = A[3 - i] + i

    @R.function
    def main(x: R.Tensor((4,), "int32")):
        a = R.call_tir(Before.step, (x,), R.Tensor((4,), "int32"))
        b = R.call_tir(Before.step, (a,), R.Tensor((4,), "int32"))
        c = R.call_tir(Before.step, (b,), R.Tensor((4,), "int32"))
        d = R.call_tir(Before.step, (c,), R.Tensor((4,), "int32"))
        return d

# CASE: results_are_allocated_by_the_caller
# Each call_tir becomes an allocation and a call that fills it.
# RUN: relax.RemovePurityChecking | relax.CallTIRRewrite
# EXEC: llvm
# EXPECT: func=main
@I.ir_module
class Expected:
    @T.prim_func(private=True, s_tir=True)
    def step(A: T.Buffer((4,), "int32"), B: T.Buffer((4,), "int32")):
        for i in range(4):
            B[i] = A[3 - i] + i

    @R.function
    def main(x: R.Tensor((4,), dtype="int32")) -> R.Tensor((4,), dtype="int32"):
        R.func_attr({"relax.force_pure": True})
        cls = Expected
        alloc: R.Tensor((4,), dtype="int32") = R.emit_with_ty("relax.builtin.alloc_tensor", [R.shape([4]), R.dtype("int32"), R.prim_value(0), R.str("global")], ty_args=(R.Tensor((4,), dtype="int32"),))
        cls.step(x, alloc)
        a: R.Tensor((4,), dtype="int32") = alloc
        alloc1: R.Tensor((4,), dtype="int32") = R.emit_with_ty("relax.builtin.alloc_tensor", [R.shape([4]), R.dtype("int32"), R.prim_value(0), R.str("global")], ty_args=(R.Tensor((4,), dtype="int32"),))
        cls.step(a, alloc1)
        b: R.Tensor((4,), dtype="int32") = alloc1
        alloc2: R.Tensor((4,), dtype="int32") = R.emit_with_ty("relax.builtin.alloc_tensor", [R.shape([4]), R.dtype("int32"), R.prim_value(0), R.str("global")], ty_args=(R.Tensor((4,), dtype="int32"),))
        cls.step(b, alloc2)
        c: R.Tensor((4,), dtype="int32") = alloc2
        alloc3: R.Tensor((4,), dtype="int32") = R.emit_with_ty("relax.builtin.alloc_tensor", [R.shape([4]), R.dtype("int32"), R.prim_value(0), R.str("global")], ty_args=(R.Tensor((4,), dtype="int32"),))
        cls.step(c, alloc3)
        d: R.Tensor((4,), dtype="int32") = alloc3
        return d

# CASE: three_temporaries_share_two_storages
# The third takes the place of the first, and the result is not planned.
# RUN: explicit | relax.StaticPlanBlockMemory
# EXEC: llvm
# EXPECT: func=main
@I.ir_module
class Expected:
    @T.prim_func(private=True, s_tir=True)
    def step(A: T.Buffer((4,), "int32"), B: T.Buffer((4,), "int32")):
        for i in range(4):
            B[i] = A[3 - i] + i

    @R.function
    def main(x: R.Tensor((4,), dtype="int32")) -> R.Tensor((4,), dtype="int32"):
        R.func_attr({"relax.force_pure": True})
        cls = Expected
        storage: R.Any = R.memory.alloc_storage(R.shape([16]), 0, R.str("global"), R.dtype("int32"))
        alloc: R.Tensor((4,), dtype="int32") = R.emit_with_ty("relax.memory.alloc_tensor", [storage, R.prim_value(0), R.shape([4]), R.dtype("int32"), R.prim_value(0)])
        cls.step(x, alloc)
        a: R.Tensor((4,), dtype="int32") = alloc
        storage1: R.Any = R.memory.alloc_storage(R.shape([16]), 0, R.str("global"), R.dtype("int32"))
        alloc1: R.Tensor((4,), dtype="int32") = R.emit_with_ty("relax.memory.alloc_tensor", [storage1, R.prim_value(0), R.shape([4]), R.dtype("int32"), R.prim_value(0)])
        cls.step(a, alloc1)
        b: R.Tensor((4,), dtype="int32") = alloc1
        alloc2: R.Tensor((4,), dtype="int32") = R.emit_with_ty("relax.memory.alloc_tensor", [storage, R.prim_value(0), R.shape([4]), R.dtype("int32"), R.prim_value(0)])
        cls.step(b, alloc2)
        c: R.Tensor((4,), dtype="int32") = alloc2
        alloc3: R.Tensor((4,), dtype="int32") = R.emit_with_ty("relax.builtin.alloc_tensor", [R.shape([4]), R.dtype("int32"), R.prim_value(0), R.str("global")], ty_args=(R.Tensor((4,), dtype="int32"),))
        cls.step(c, alloc3)
        d: R.Tensor((4,), dtype="int32") = alloc3
        return d

# CASE: tensors_die_after_their_last_use
# Each temporary is released after the call that reads it, and the result is not.
# RUN: explicit | relax.KillAfterLastUse
# EXEC: llvm
# CHECK-LABEL: def main(
# CHECK: cls.step([[A:alloc[0-9]*]], [[B:alloc[0-9]*]])
# CHECK-NEXT: R.memory.kill_tensor([[A]])
# CHECK: cls.step([[B]], [[C:alloc[0-9]*]])
# CHECK-NEXT: R.memory.kill_tensor([[B]])
# CHECK: R.memory.kill_tensor([[C]])
# CHECK-NOT: kill_tensor

# CASE: middle_calls_are_captured
# The calls that touch only planned storage can be replayed as a CUDA graph.
# RUN: explicit | relax.StaticPlanBlockMemory | relax.RewriteCUDAGraph
# CONFIG: relax.backend.use_cuda_graph=True
# CHECK-LABEL: def main_cuda_graph_capture(
# CHECK-COUNT-2: cls.step(
# CHECK-NOT: cls.step(
# CHECK-LABEL: def main(
# CHECK: "vm.builtin.cuda_graph.get_cached_alloc"
# CHECK: cls.step(x,
# CHECK: "vm.builtin.cuda_graph.run_or_capture"

# CASE: whole_lowering
# The default pipeline leaves no call_tir, and checks the argument's shape first.
# RUN: pipeline("relax.default")
# FILECHECK: implicit_not=["R.call_tir("]
# CHECK: "vm.builtin.check_tensor_info"
# CHECK-NEXT: "vm.builtin.match_shape"
# CHECK-COUNT-3: R.vm.alloc_storage(
# CHECK-NOT: R.vm.alloc_storage(

# CASE: allocation_is_split
# A tensor of six floats becomes 24 bytes of storage and a view of it.
# RUN: relax.LowerAllocTensor
@R.function(pure=False)
def before():
    out = R.builtin.alloc_tensor(R.shape([2, 3]), "float32", 0)
    return out

# EXPECT:
@R.function(pure=False)
def expected() -> R.Tensor((2, 3), dtype="float32"):
    storage: R.Any = R.memory.alloc_storage(R.shape([24]), 0, R.str("global"), R.dtype("uint8"))
    out: R.Tensor((2, 3), dtype="float32") = R.memory.alloc_tensor(storage, 0, R.shape([2, 3]), R.dtype("float32"), 0)
    return out

# CASE: operators_become_builtins
# A reshape and a query of a shape become calls into the runtime.
# RUN: relax.LowerRuntimeBuiltin
@R.function
def before(x: R.Tensor((2, 3), "float32"), y: R.Tensor(ndim=2)):
    R.func_attr({"relax.force_pure": True})
    flat = R.reshape(x, (6,))
    shape = R.shape_of(y)
    return (flat, shape)

# EXPECT:
@R.function
def expected(x: R.Tensor((2, 3), dtype="float32"), y: R.Tensor(ndim=2)) -> R.Tuple(R.Tensor((6,), dtype="float32"), R.Shape(ndim=2)):
    R.func_attr({"relax.force_pure": True})
    flat: R.Tensor((6,), dtype="float32") = R.call_packed("vm.builtin.reshape", x, R.shape([6]), ty_args=(R.Tensor((6,), dtype="float32"),))
    shape: R.Shape(ndim=2) = R.call_packed("vm.builtin.shape_of", y, ty_args=(R.Shape(ndim=2),))
    return (flat, shape)

# CASE: symbolic_shape_goes_through_the_heap
# The size is stored when the argument is matched, and a PrimFunc computes its double.
# RUN: relax.VMShapeLower(emit_err_ctx=False)
# CHECK-DAG: "vm.builtin.alloc_shape_heap"
# CHECK-DAG: "vm.builtin.match_shape"
# CHECK-DAG: H[T.int64(1)] = H[T.int64(0)] * T.int64(2)
# CHECK-DAG: "vm.builtin.make_shape"
@R.function
def before(x: R.Tensor(("n",), "float32")):
    R.func_attr({"relax.force_pure": True})
    n = T.int64()
    return R.shape([n * 2])

# CASE: scalar_arithmetic_gets_a_primfunc
# The virtual machine cannot compute, so it calls a function that does.
# RUN: relax.ComputePrimValue
# CHECK: return n * T.int64(3)
# CHECK: cls.compute_symbolic_expr(
@R.function
def before(x: R.Tensor(("n",), "float32")):
    n = T.int64()
    out = R.prim_value(n * 3)
    return out

# CASE: wrong_shape_at_run_time
# A cast to five elements is checked when the tensor turns out to have one.
# EXEC: llvm
# RAISES-EXEC: match_cast
@R.function
def before(x: R.Tensor((5,), "float32")):
    loose = R.match_cast(R.unique(R.multiply(x, R.const(0, "float32"))), R.Tensor((5,), "float32"))
    return loose

# CASE: shared_storage_comes_from_the_ipc_allocator
# Memory that other GPUs can map has an allocator of its own.
# RUN: relax.LowerGPUIPCAllocStorage
@R.function(pure=False)
def before():
    out = R.builtin.alloc_tensor(R.shape([8]), "float16", 0, "ipc_memory")
    return out

# EXPECT:
@R.function(pure=False)
def expected() -> R.Tensor((8,), dtype="float16"):
    gv: R.Any = R.call_packed("runtime.disco.cuda_ipc.alloc_storage", R.shape([8]), R.dtype("float16"), ty_args=(R.Any,))
    out: R.Tensor((8,), dtype="float16") = R.memory.alloc_tensor(gv, 0, R.shape([8]), R.dtype("float16"), 0)
    return out
