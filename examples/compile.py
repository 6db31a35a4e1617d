"""An ordinary TVM program, for `goldtest audit`: it schedules, compiles and runs one layer."""

import numpy as np
import tvm
from tvm import relax
from tvm.script import relax as R


@R.function
def layer(x: R.Tensor((32, 64), "float32"), w: R.Tensor((64, 48), "float32")):
    return R.nn.relu(R.matmul(x, w))


module = relax.transform.LegalizeOps()(tvm.IRModule({"layer": layer}))

schedule = tvm.s_tir.Schedule(module)
i, j, k = schedule.get_loops(schedule.get_sblock("matmul", func_name="matmul"))
j_outer, j_inner = schedule.split(j, [None, 8])
schedule.reorder(j_outer, k, j_inner)
schedule.vectorize(j_inner)

vm = relax.VirtualMachine(tvm.compile(schedule.mod, "llvm"), tvm.cpu())
x, w = (tvm.runtime.tensor(np.ones(shape, "float32")) for shape in [(32, 64), (64, 48)])
print("the first result is", vm["layer"](x, w).numpy()[0, 0])
