# Data layouts and the devices that tensors live on.

# CASE: convolution_goes_channels_last
# The relu follows the convolution's new layout, so the result is transposed back only once.
# RUN: relax.ConvertLayout({"relax.nn.conv2d": ["NHWC", "OHWI"]})
# EXEC: llvm, atol=1e-4
@R.function
def before(x: R.Tensor((1, 2, 4, 5), "float32"), w: R.Tensor((3, 2, 2, 2), "float32")):
    with R.dataflow():
        out = R.nn.relu(R.nn.conv2d(x, w))
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((1, 2, 4, 5), dtype="float32"), w: R.Tensor((3, 2, 2, 2), dtype="float32")) -> R.Tensor((1, 3, 3, 4), dtype="float32"):
    with R.dataflow():
        lv: R.Tensor((1, 4, 5, 2), dtype="float32") = R.permute_dims(x, axes=[0, 2, 3, 1])
        lv1: R.Tensor((3, 2, 2, 2), dtype="float32") = R.permute_dims(w, axes=[0, 2, 3, 1])
        lv_1: R.Tensor((1, 3, 4, 3), dtype="float32") = R.nn.conv2d(lv, lv1, strides=[1, 1], padding=[0, 0, 0, 0], dilation=[1, 1], groups=1, data_layout="NHWC", kernel_layout="OHWI", out_layout="NHWC", out_dtype=None)
        lv2: R.Tensor((1, 3, 4, 3), dtype="float32") = R.nn.relu(lv_1)
        out: R.Tensor((1, 3, 3, 4), dtype="float32") = R.permute_dims(lv2, axes=[0, 3, 1, 2])
        R.output(out)
    return out

# CASE: layout_and_its_inverse_cancel
# Tiling a vector and flattening it again does nothing.
# RUN: relax.OptimizeLayoutTransform | relax.DeadCodeElimination
# EXEC: llvm
@R.function
def before(x: R.Tensor((8,), "float32")):
    with R.dataflow():
        tiled = R.layout_transform(x, index_map=lambda i: (i // 4, i % 4))
        flat = R.layout_transform(tiled, index_map=lambda i, j: (i * 4 + j,))
        out = R.exp(flat)
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((8,), dtype="float32")) -> R.Tensor((8,), dtype="float32"):
    with R.dataflow():
        out: R.Tensor((8,), dtype="float32") = R.exp(x)
        R.output(out)
    return out

# CASE: kernel_is_swapped_for_a_tiled_one
# The call gets a layout change on each side.
# RUN: relax.AlterOpImpl({"negate": negate_tiled}, {"negate": [tile, tile]})
# EXEC: llvm
# REF: -x
def tile(i):
    return i // 4, i % 4

@T.prim_func(private=True, s_tir=True)
def negate_tiled(A: T.Buffer((2, 4), "float32"), B: T.Buffer((2, 4), "float32")):
    for i, j in T.grid(2, 4):
        with T.sblock("negate"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = -A[vi, vj]

@I.ir_module
class Before:
    @T.prim_func(private=True, s_tir=True)
    def negate(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")):
        T.func_attr({"operator_name": "negate"})
        for i in range(8):
            B[i] = -A[i]

    @R.function
    def main(x: R.Tensor((8,), "float32")):
        with R.dataflow():
            out = R.call_tir(Before.negate, (x,), R.Tensor((8,), "float32"))
            R.output(out)
        return out

# EXPECT:
@I.ir_module
class Expected:
    @T.prim_func(private=True, s_tir=True)
    def negate(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")):
        T.func_attr({"operator_name": "negate"})
        for i in range(8):
            B[i] = A[i] * T.float32(-1.0)

    @T.prim_func(private=True, s_tir=True)
    def negate_replacement(A: T.Buffer((2, 4), "float32"), B: T.Buffer((2, 4), "float32")):
        T.func_attr({"operator_name": "negate"})
        for i, j in T.grid(2, 4):
            with T.sblock("negate"):
                vi, vj = T.axis.remap("SS", [i, j])
                T.reads(A[vi, vj])
                T.writes(B[vi, vj])
                B[vi, vj] = A[vi, vj] * T.float32(-1.0)

    @R.function
    def main(x: R.Tensor((8,), dtype="float32")) -> R.Tensor((8,), dtype="float32"):
        cls = Expected
        with R.dataflow():
            lv: R.Tensor((2, 4), dtype="float32") = R.layout_transform(x, index_map=T.index_map(lambda i: (i // 4, i % 4)), pad_value=None)
            lv1 = R.call_tir(cls.negate_replacement, (lv,), out_ty=R.Tensor((2, 4), dtype="float32"))
            out: R.Tensor((8,), dtype="float32") = R.layout_transform(lv1, index_map=T.index_map(lambda axis0, axis1: (axis0 * 4 + axis1,)), pad_value=None)
            R.output(out)
        return out

# CASE: hint_reaches_the_parameters
# The hint is removed, and its device spreads backwards through the types.
# RUN: relax.RealizeVDevice
# VERIFY: idempotent
@I.ir_module
class Before:
    I.module_global_infos({"vdevice": [I.vdevice("c")]})

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        with R.dataflow():
            out = R.hint_on_device(R.exp(x), tvm.cpu())
            R.output(out)
        return out

# EXPECT:
@I.ir_module
class Expected:
    I.module_global_infos({"vdevice": [I.vdevice({"keys": ["cpu"], "kind": "c", "tag": ""}, 0, "global")]})
    @R.function
    def main(x: R.Tensor((4,), dtype="float32", vdevice="c:0:global")) -> R.Tensor((4,), dtype="float32", vdevice="c:0:global"):
        with R.dataflow():
            lv: R.Tensor((4,), dtype="float32", vdevice="c:0:global") = R.exp(x)
            out: R.Tensor((4,), dtype="float32", vdevice="c:0:global") = lv
            R.output(out)
        return out

# CASE: virtual_device_is_replaced
# Every type that named the old device names the new one.
# RUN: relax.UpdateVDevice(I.vdevice("opencl", 0, "global"), 0)
# COM: See known_bugs/invariants.py.
# ALLOW: mutation
@I.ir_module
class Before:
    I.module_global_infos({"vdevice": [I.vdevice("c")]})

    @R.function
    def main(x: R.Tensor((4,), "float32", "c")):
        out = R.exp(x)
        return out

# EXPECT:
@I.ir_module
class Expected:
    I.module_global_infos({"vdevice": [I.vdevice({"image_base_address_alignment": 64, "keys": ["opencl", "gpu"], "kind": "opencl", "max_function_args": 128, "max_num_threads": 256, "max_shared_memory_per_block": 16384, "max_threads_per_block": 256, "tag": "", "texture_depth_limit": 2048, "texture_spatial_limit": 16384, "thread_warp_size": 1}, 0, "global")]})
    @R.function
    def main(x: R.Tensor((4,), dtype="float32", vdevice="opencl:0:global")) -> R.Tensor((4,), dtype="float32", vdevice="opencl:0:global"):
        out: R.Tensor((4,), dtype="float32", vdevice="opencl:0:global") = R.exp(x)
        return out

# CASE: kernel_takes_the_callers_scope
# A buffer's scope becomes that of the tensor which is passed for it.
# RUN: relax.SpecializePrimFuncBasedOnCallSite
# CHECK: def copy(A: T.Buffer({{.*}}scope="global.texture"), B:
@I.ir_module
class Before:
    I.module_global_infos({"vdevice": [I.vdevice("opencl", 0, "global.texture"), I.vdevice("opencl", 0, "global")]})

    @T.prim_func(private=True, s_tir=True)
    def copy(A: T.Buffer((T.int64(2), T.int64(4)), "float32"), B: T.Buffer((T.int64(2), T.int64(4)), "float32")):
        for i, j in T.grid(2, 4):
            B[i, j] = A[i, j]

    @R.function
    def main(x: R.Tensor((2, 4), "float32", "opencl:0:global.texture")):
        with R.dataflow():
            out = R.call_tir(Before.copy, (x,), R.Tensor((2, 4), "float32", "opencl:1:global"))
            R.output(out)
        return out
