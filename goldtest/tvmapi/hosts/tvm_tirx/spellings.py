"""What this TVM calls the things that goldtest knows by apache-tvm's names. They still move."""

#: apache-tvm's name for a class of nodes.
KINDS = {
    "Function": "PrimFunc",
    "If": "IfThenElse",
    "PtrType": "PointerType",
    "TensorStore": "BufferStore",
    "TensorType": "BufferType",
}

#: This TVM's name for a field.
FIELDS = {
    ("BufferStore", "buffer"): "dest",
    ("BufferType", "storage_scope"): "scope",
    ("For", "loop_var"): "var",
    ("For", "min"): "begin",
}

#: apache-tvm's name for an operator.
OPERATORS = {
    "tirx.abi_field_get": "tvm_struct_get",
    "tirx.abi_field_set": "tvm_struct_set",
    "tirx.alloc_workspace": "TVMBackendAllocWorkspace",
    "tirx.assume_always": "assume",
    "tirx.call_packed": "tvm_call_packed",
    "tirx.free_workspace": "TVMBackendFreeWorkspace",
    "tirx.gpu_dp4a": "dp4a",
    "tirx.gpu_storage_sync": "tvm_storage_sync",
    "tirx.gpu_thread_invariant": "tvm_thread_invariant",
    "tirx.gpu_thread_return": "thread_return",
    "tirx.tensor_data_ptr": "buffer_data",
    "tirx.throw_last_error": "tvm_throw_last_error",
    "tirx.vector_combine": "vectorcombine",
    "tirx.vector_high": "vectorhigh",
    "tirx.vector_low": "vectorlow",
}

#: Operators that stand where apache-tvm has statements.
ALLOCATE = "tirx.alloc_tensor"
DECLARE = "tirx.decl_tensor"
LAUNCH_THREAD = "tirx.launch_thread"
#: Regions, and calls, that do not change what is computed.
PLAIN_REGIONS = ("tirx.compute_scope", "tirx.device_scope", "tirx.device_context")
HINTS = ("tirx.assume_aligned",)

#: What it writes for each pattern in apache-tvm's TVMScript.
SCRIPT = {
    r"@T\.prim_func\(s_tir=True\)": "@T.function",
    r"T\.Buffer\(": "T.Tensor(",
    r"T\.alloc_buffer\((.*)\)": r"T.alloc_tensor(ty_args=[T.Tensor(\1)])",
    r'T\.thread_binding\((.*), thread="vthread.x"\)': r"T.serial(\1)",
}

#: Its pipeline, as far as that changes what a kernel computes.
LOWERING = (
    'tirx.BindTarget(Target("llvm", host="llvm"))',
    "tirx.StmtSimplify",
    "tirx.FlattenTensor",
    "tirx.NarrowDataType(32)",
    "tirx.VectorizeLoop",
    "tirx.StorageRewrite",
    "tirx.HoistIf",
    "tirx.UnrollLoop",
    "tirx.RenormalizeSplitPattern",
    "tirx.StmtSimplify",
    "tirx.RemoveNoOp",
    "tirx.CommonSubexprElim",
    "tirx.LowerIntrin",
)
