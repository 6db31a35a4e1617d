# A graph is partitioned between TVM and a small code generator that emits C.
#
# CONFIG: opt_level=3, disabled_pass=["tirx.CommonSubexprElim"]
# RUN: relax.FuseOpsByPattern(PATTERNS, annotate_codegen=True) | relax.RunCodegen
# REF: np.maximum(x * y - z, 0) + x

import math

from tvm.relax.dpl import is_op, wildcard

PATTERNS = [
    ("loops.mul_sub", is_op("relax.subtract")(is_op("relax.multiply")(wildcard(), wildcard()), wildcard())),
    ("loops.add", is_op("relax.add")(wildcard(), wildcard())),
]
SIGNS = {"relax.add": "+", "relax.subtract": "-", "relax.multiply": "*"}

PRELUDE = """
#include <tvm/ffi/c_api.h>

static float* floats(const TVMFFIAny* argument) {
  bool owned = argument->type_index == kTVMFFITensor;
  void* tensor = owned ? TVMFFITensorGetDLTensorPtr(argument->v_obj) : argument->v_ptr;
  return static_cast<float*>(static_cast<DLTensor*>(tensor)->data);
}
"""
FUNCTION = """
extern "C" TVM_FFI_DLL_EXPORT int __tvm_ffi_{name}(void*, const TVMFFIAny* args, int32_t, TVMFFIAny*) {{
  for (long i = 0; i < {length}; ++i) {body};
  return 0;
}}
"""


def to_c(function):
    """One loop over the elements, for the composite function that a partition wraps."""
    composite = function.body.blocks[0].bindings[0].value
    elements = [f"floats(args + {number})[i]" for number in range(len(composite.params) + 1)]
    terms = dict(zip(composite.params, elements))
    for binding in composite.body.blocks[0].bindings:
        left, right = (terms[argument] for argument in binding.value.args)
        terms[binding.var] = f"({left} {SIGNS[binding.value.op.name]} {right})"
    return FUNCTION.format(
        name=function.attrs["global_symbol"],
        length=math.prod(int(extent) for extent in function.ret_ty.shape.values),
        body=f"{elements[-1]} = {terms[composite.body.body]}",
    )


@tvm.register_global_func("relax.ext.loops", override=True)
def generate(functions, options, constant_names):
    names = [str(function.attrs["global_symbol"]) for function in functions]
    source = PRELUDE + "".join(map(to_c, functions))
    return [tvm.get_global_func("runtime.CSourceModuleCreate")(source, "cc", names, [])]


@R.function
def before(
    x: R.Tensor((3, 5), "float32"), y: R.Tensor((3, 5), "float32"), z: R.Tensor((3, 5), "float32")
):
    with R.dataflow():
        offloaded = R.subtract(R.multiply(x, y), z)
        kept = R.nn.relu(offloaded)
        result = R.add(kept, x)
        R.output(result)
    return result


# CASE: here
# CHECK: R.call_dps_packed("fused_relax_multiply_relax_subtract_loops"
# CHECK-NEXT: R.nn.relu
# CHECK-NEXT: R.call_dps_packed("fused_relax_add_loops"
# COM: vm=compiled is left out: TVM's compiled VM cannot find the functions of external modules.
# EXEC: llvm, via=[jit, export]
# EXEC: c

# CASE: over_rpc
# COM: A configured tracker would lend a device of some other architecture.
# UNSUPPORTED: env=TVM_TRACKER_HOST
# EXEC: llvm, via=rpc
