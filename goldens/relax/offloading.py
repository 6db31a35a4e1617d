# Handing parts of a graph to an external code generator.
from tvm.relax.dpl import is_op, wildcard

product = is_op("relax.matmul")(wildcard(), wildcard())
patterns = [("blas.matmul_relu", is_op("relax.nn.relu")(product)), ("blas.matmul", product)]

@I.ir_module
class Before:
    @R.function
    def main(x: R.Tensor((3, 3), "float32"), w: R.Tensor((3, 3), "float32")):
        with R.dataflow():
            hidden = R.nn.relu(R.matmul(x, w))
            out = R.matmul(hidden, w)
            R.output(out)
        return out

# CASE: patterns_become_composites
# The earlier pattern wins, so the first matmul takes its relu along.
# RUN: relax.FuseOpsByPattern(patterns)
# EXEC: llvm
# EXPECT:
@I.ir_module
class Expected:
    @R.function(private=True)
    def fused_relax_matmul(lv: R.Tensor((3, 3), dtype="float32"), w: R.Tensor((3, 3), dtype="float32")) -> R.Tensor((3, 3), dtype="float32"):
        R.func_attr({"Composite": "blas.matmul", "Primitive": True})
        with R.dataflow():
            gv: R.Tensor((3, 3), dtype="float32") = R.matmul(lv, w, out_dtype=None)
            R.output(gv)
        return gv

    @R.function(private=True)
    def fused_relax_matmul_relax_nn_relu(x: R.Tensor((3, 3), dtype="float32"), w: R.Tensor((3, 3), dtype="float32")) -> R.Tensor((3, 3), dtype="float32"):
        R.func_attr({"Composite": "blas.matmul_relu", "Primitive": True})
        with R.dataflow():
            lv: R.Tensor((3, 3), dtype="float32") = R.matmul(x, w, out_dtype=None)
            gv: R.Tensor((3, 3), dtype="float32") = R.nn.relu(lv)
            R.output(gv)
        return gv

    @R.function
    def main(x: R.Tensor((3, 3), dtype="float32"), w: R.Tensor((3, 3), dtype="float32")) -> R.Tensor((3, 3), dtype="float32"):
        cls = Expected
        with R.dataflow():
            lv: R.Tensor((3, 3), dtype="float32") = cls.fused_relax_matmul_relax_nn_relu(x, w)
            gv: R.Tensor((3, 3), dtype="float32") = cls.fused_relax_matmul(lv, w)
            R.output(gv)
        return gv

# CASE: check_refuses_a_match
# A pattern's check function has the last word.
# RUN: relax.FuseOpsByPattern([("blas.matmul", product, {}, lambda context: False)])
# EXPECT: unchanged

# CASE: neighbouring_composites_are_merged
# Composites of one backend form one function for its code generator.
# RUN: relax.FuseOpsByPattern(patterns) | relax.MergeCompositeFunctions
# EXPECT:
@I.ir_module
class Expected:
    @R.function
    def fused_relax_matmul_relax_nn_relu_relax_matmul_blas(x: R.Tensor((3, 3), dtype="float32"), w: R.Tensor((3, 3), dtype="float32")) -> R.Tensor((3, 3), dtype="float32"):
        R.func_attr({"Codegen": "blas"})
        
        @R.function
        def gv(x_1: R.Tensor((3, 3), dtype="float32"), w_1: R.Tensor((3, 3), dtype="float32")) -> R.Tensor((3, 3), dtype="float32"):
            R.func_attr({"Composite": "blas.matmul_relu"})
            with R.dataflow():
                lv: R.Tensor((3, 3), dtype="float32") = R.matmul(x_1, w_1, out_dtype=None)
                gv_1: R.Tensor((3, 3), dtype="float32") = R.nn.relu(lv)
                R.output(gv_1)
            return gv_1

        lv: R.Tensor((3, 3), dtype="float32") = gv(x, w)
        
        @R.function
        def gv1(lv_1: R.Tensor((3, 3), dtype="float32"), w_1: R.Tensor((3, 3), dtype="float32")) -> R.Tensor((3, 3), dtype="float32"):
            R.func_attr({"Composite": "blas.matmul"})
            with R.dataflow():
                gv_1: R.Tensor((3, 3), dtype="float32") = R.matmul(lv_1, w_1, out_dtype=None)
                R.output(gv_1)
            return gv_1

        gv_1: R.Tensor((3, 3), dtype="float32") = gv1(lv, w)
        return gv_1

    @R.function
    def main(x: R.Tensor((3, 3), dtype="float32"), w: R.Tensor((3, 3), dtype="float32")) -> R.Tensor((3, 3), dtype="float32"):
        cls = Expected
        with R.dataflow():
            gv: R.Tensor((3, 3), dtype="float32") = cls.fused_relax_matmul_relax_nn_relu_relax_matmul_blas(x, w)
            R.output(gv)
        return gv

# CASE: code_generator_replaces_the_region
# The function leaves the module, which gains the generator's output and calls it by name.
# RUN: relax.FuseOpsByPattern(patterns) | relax.MergeCompositeFunctions | relax.RunCodegen
# FILECHECK: implicit_not=["R.matmul"]
# CHECK: "external_mods"
# CHECK: R.call_dps_packed("fused_{{.*}}blas", (x, w)
@tvm.register_global_func("relax.ext.blas", override=True)
def generate(functions, options, constant_names):
    names = [str(function.attrs["global_symbol"]) for function in functions]
    return [tvm.get_global_func("runtime.CSourceModuleCreate")("", "c", names, [])]

# CASE: code_generator_is_missing
# The message names the function that should have been registered.
# RUN: relax.FuseOpsByPattern([("absent.matmul", product)], annotate_codegen=True) | relax.RunCodegen
# RAISES: relax.ext.absent

# CASE: workspace_is_passed_in
# The caller allocates the scratch memory that an external function asks for.
# RUN: relax.AllocateWorkspace
@I.ir_module
class Before:
    @R.function
    def external(x: R.Tensor((4,), "float32")) -> R.Tensor((4,), "float32"):
        R.func_attr({"Codegen": "blas", "WorkspaceSize": 256})

        @R.function
        def composite(y: R.Tensor((4,), "float32")) -> R.Tensor((4,), "float32"):
            R.func_attr({"Composite": "blas.exp", "Primitive": True, "WorkspaceSize": 256})
            z = R.exp(y)
            return z

        result = composite(x)
        return result

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        with R.dataflow():
            out = Before.external(x)
            R.output(out)
        return out

# EXPECT:
@I.ir_module
class Expected:
    @R.function
    def external1(x: R.Tensor((4,), dtype="float32"), workspace: R.Tensor((256,), dtype="uint8")) -> R.Tensor((4,), dtype="float32"):
        R.func_attr({"Codegen": "blas"})
        
        @R.function
        def composite(y: R.Tensor((4,), dtype="float32"), workspace_1: R.Tensor((256,), dtype="uint8")) -> R.Tensor((4,), dtype="float32"):
            R.func_attr({"Composite": "blas.exp", "Primitive": True})
            z: R.Tensor((4,), dtype="float32") = R.exp(y)
            return z

        result: R.Tensor((4,), dtype="float32") = composite(x, workspace)
        return result

    @R.function
    def main(x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        cls = Expected
        with R.dataflow():
            workspace_main: R.Tensor((256,), dtype="uint8") = R.builtin.alloc_tensor(R.shape([256]), R.dtype("uint8"), 0, R.str("global"))
            out: R.Tensor((4,), dtype="float32") = cls.external1(x, workspace_main)
            R.output(out)
        return out
