# Taking work on a model's weights out of its forward function.

@I.ir_module
class Before:
    @R.function
    def main(x: R.Tensor((2, 4), "float32"), w: R.Tensor((3, 4), "float32"), b: R.Tensor((3,), "float32")):
        R.func_attr({"num_input": 1})
        with R.dataflow():
            transposed = R.permute_dims(w)
            out = R.add(R.matmul(x, transposed), b)
            R.output(out)
        return out

# CASE: weights_are_bundled
# The parameters after num_input arrive as one tuple.
# RUN: relax.BundleModelParams
# EXEC: llvm
# REF: x @ model_params[0].T + model_params[1]
# EXPECT:
@I.ir_module
class Expected:
    @R.function
    def main(x: R.Tensor((2, 4), dtype="float32"), model_params: R.Tuple(R.Tensor((3, 4), dtype="float32"), R.Tensor((3,), dtype="float32"))) -> R.Tensor((2, 3), dtype="float32"):
        R.func_attr({"num_input": 1})
        with R.dataflow():
            w: R.Tensor((3, 4), dtype="float32") = model_params[0]
            transposed: R.Tensor((4, 3), dtype="float32") = R.permute_dims(w, axes=None)
            lv1: R.Tensor((2, 3), dtype="float32") = R.matmul(x, transposed, out_dtype=None)
            b: R.Tensor((3,), dtype="float32") = model_params[1]
            out: R.Tensor((2, 3), dtype="float32") = R.add(lv1, b)
            R.output(out)
        return out

# CASE: transpose_is_lifted
# What depends on weights alone moves to a function that runs once.
# RUN: relax.LiftTransformParams
# EXEC: llvm, func=main_transform_params
# REF: (model_params[1], model_params[0].T)
# EXPECT:
@I.ir_module
class Expected:
    @R.function
    def main_transform_params(model_params: R.Tuple(R.Tensor((3, 4), dtype="float32"), R.Tensor((3,), dtype="float32"))) -> R.Tuple(R.Tensor((3,), dtype="float32"), R.Tensor((4, 3), dtype="float32")):
        R.func_attr({"num_input": 0})
        with R.dataflow():
            w: R.Tensor((3, 4), dtype="float32") = model_params[0]
            transposed: R.Tensor((4, 3), dtype="float32") = R.permute_dims(w, axes=None)
            b: R.Tensor((3,), dtype="float32") = model_params[1]
            output_tuple: R.Tuple(R.Tensor((3,), dtype="float32"), R.Tensor((4, 3), dtype="float32")) = b, transposed
            R.output(output_tuple)
        return output_tuple

    @R.function
    def main(x: R.Tensor((2, 4), dtype="float32"), b: R.Tensor((3,), dtype="float32"), transposed: R.Tensor((4, 3), dtype="float32")) -> R.Tensor((2, 3), dtype="float32"):
        R.func_attr({"num_input": 1})
        with R.dataflow():
            lv1: R.Tensor((2, 3), dtype="float32") = R.matmul(x, transposed, out_dtype=None)
            out: R.Tensor((2, 3), dtype="float32") = R.add(lv1, b)
            R.output(out)
        return out

# CASE: weights_are_fetched_on_demand
# Each weight is asked of a callback just before its first use.
# RUN: relax.LazyGetInput
# EXPECT: text
Expected = r'''
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((2, 4), dtype="float32"), fget_param: R.Callable((T.int64, R.Any), R.Any, True)) -> R.Tensor((2, 3), dtype="float32"):
        R.func_attr({"num_input": 2})
        with R.dataflow():
            w_untyped: R.Any = fget_param(0, R.str("w"))
            w: R.Tensor((3, 4), dtype="float32") = R.match_cast(w_untyped, R.Tensor((3, 4), dtype="float32"))
            transposed: R.Tensor((4, 3), dtype="float32") = R.permute_dims(w, axes=None)
            lv1: R.Tensor((2, 3), dtype="float32") = R.matmul(x, transposed, out_dtype=None)
            b_untyped: R.Any = fget_param(1, R.str("b"))
            b: R.Tensor((3,), dtype="float32") = R.match_cast(b_untyped, R.Tensor((3,), dtype="float32"))
            out: R.Tensor((2, 3), dtype="float32") = R.add(lv1, b)
            R.output(out)
        return out
'''

# CASE: lifted_function_streams_its_weights
# Each weight is loaded, transformed and handed back before the next.
# RUN: relax.LiftTransformParams | relax.ToNonDataflow | relax.LazyTransformParams
# EXPECT: func=main_transform_params
@I.ir_module
class Expected:
    @R.function(pure=False)
    def main_transform_params() -> R.Tuple:
        R.func_attr({"num_input": 0})
        gv: R.Any = R.call_packed("get_item", 0, ty_args=(R.Any,))
        gv1: R.Tensor((3, 4), dtype="float32") = R.match_cast(gv, R.Tensor((3, 4), dtype="float32"))
        w: R.Tensor((3, 4), dtype="float32") = gv1
        transposed: R.Tensor((4, 3), dtype="float32") = R.permute_dims(w, axes=None)
        R.vm.kill_object(w)
        _1: R.Any = R.call_packed("set_item", 1, transposed, ty_args=(R.Any,))
        gv2: R.Any = R.call_packed("get_item", 1, ty_args=(R.Any,))
        gv3: R.Tensor((3,), dtype="float32") = R.match_cast(gv2, R.Tensor((3,), dtype="float32"))
        b: R.Tensor((3,), dtype="float32") = gv3
        _2: R.Any = R.call_packed("set_item", 0, b, ty_args=(R.Any,))
        R.vm.kill_object(b)
        R.tuple()
        return R.tuple()

# CASE: results_are_handed_over_early
# Each element of the result goes to a callback as soon as it exists.
# RUN: relax.LazySetOutput
@R.function
def before(w: R.Tensor((3, 4), "float32")):
    transposed = R.permute_dims(w)
    negated = R.negative(w)
    return (transposed, negated)

# EXPECT: text
Expected = r'''
@I.ir_module
class Module:
    @R.function(pure=False)
    def main(w: R.Tensor((3, 4), dtype="float32"), fset_output: R.Callable((T.int64, R.Any), R.Tuple, False)) -> R.Tuple:
        transposed: R.Tensor((4, 3), dtype="float32") = R.permute_dims(w, axes=None)
        fset_output(0, transposed)
        negated: R.Tensor((3, 4), dtype="float32") = R.negative(w)
        fset_output(1, negated)
        return R.tuple()
'''

# CASE: weight_buffer_is_layout_free
# The kernel may choose the layout of the buffer that holds a weight.
# RUN: relax.LegalizeOps | relax.AttachAttrLayoutFreeBuffers
# EXEC: llvm
# CHECK: "layout_free_buffers": [1]
@R.function
def before(x: R.Tensor((2, 4), "float32"), w: R.Tensor((4, 3), "float32")):
    R.func_attr({"num_input": 1})
    with R.dataflow():
        out = R.matmul(x, w)
        R.output(out)
    return out

# CASE: packing_becomes_its_own_kernel
# The block that rearranges a weight is split from the one that uses it.
# RUN: relax.SplitLayoutRewritePreproc
# EXEC: llvm
# REF: x + w.T
@I.ir_module
class Before:
    @T.prim_func(private=True, s_tir=True)
    def add(X: T.Buffer((3, 2), "float32"), W: T.Buffer((2, 3), "float32"), Y: T.Buffer((3, 2), "float32")):
        T.func_attr({"layout_free_buffers": [1]})
        Packed = T.sblock_alloc_buffer((3, 2), "float32")
        for i, j in T.grid(2, 3):
            with T.sblock("pack"):
                vi, vj = T.axis.remap("SS", [i, j])
                T.sblock_attr({"meta_schedule.layout_rewrite_preproc": True})
                Packed[vj, vi] = W[vi, vj]
        for i, j in T.grid(3, 2):
            with T.sblock("add"):
                vi, vj = T.axis.remap("SS", [i, j])
                Y[vi, vj] = X[vi, vj] + Packed[vi, vj]

    @R.function
    def main(x: R.Tensor((3, 2), "float32"), w: R.Tensor((2, 3), "float32")):
        R.func_attr({"num_input": 1})
        with R.dataflow():
            out = R.call_tir(Before.add, (x, w), R.Tensor((3, 2), "float32"))
            R.output(out)
        return out

# EXPECT:
@I.ir_module
class Expected:
    @T.prim_func(private=True, s_tir=True)
    def add_prepacked(X: T.Buffer((3, 2), "float32"), Packed: T.Buffer((3, 2), "float32"), Y: T.Buffer((3, 2), "float32")):
        for i, j in T.grid(3, 2):
            with T.sblock("add"):
                vi, vj = T.axis.remap("SS", [i, j])
                T.reads(X[vi, vj], Packed[vi, vj])
                T.writes(Y[vi, vj])
                Y[vi, vj] = X[vi, vj] + Packed[vi, vj]

    @T.prim_func(private=True, s_tir=True)
    def add_weight_prepack(W: T.Buffer((2, 3), "float32"), Packed: T.Buffer((3, 2), "float32")):
        for i, j in T.grid(2, 3):
            with T.sblock("pack"):
                vi, vj = T.axis.remap("SS", [i, j])
                T.reads(W[vi, vj])
                T.writes(Packed[vj, vi])
                Packed[vj, vi] = W[vi, vj]

    @R.function
    def main(x: R.Tensor((3, 2), dtype="float32"), w: R.Tensor((2, 3), dtype="float32")) -> R.Tensor((3, 2), dtype="float32"):
        R.func_attr({"num_input": 1})
        cls = Expected
        with R.dataflow():
            lv = R.call_tir(cls.add_weight_prepack, (w,), out_ty=R.Tensor((3, 2), dtype="float32"))
            lv1 = R.call_tir(cls.add_prepacked, (x, lv), out_ty=R.Tensor((3, 2), dtype="float32"))
            out: R.Tensor((3, 2), dtype="float32") = lv1
            R.output(out)
        return out
