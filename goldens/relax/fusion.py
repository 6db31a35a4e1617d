# From operators to kernels: legalizing, classifying, grouping and fusing.

@I.ir_module
class Before:
    @R.function
    def main(x: R.Tensor((2, 4), "float32"), w: R.Tensor((4, 3), "float32")):
        with R.dataflow():
            product = R.matmul(x, w)
            out = R.nn.relu(product)
            R.output(out)
        return out

# CASE: operators_become_kernels
# Each operator becomes a call of a PrimFunc.
# RUN: relax.LegalizeOps
# EXEC: llvm
# REF: np.maximum(x @ w, 0)
# EXPECT:
@I.ir_module
class Expected:
    @T.prim_func(private=True, s_tir=True)
    def matmul(x: T.Buffer((T.int64(2), T.int64(4)), "float32"), w: T.Buffer((T.int64(4), T.int64(3)), "float32"), matmul: T.Buffer((T.int64(2), T.int64(3)), "float32")):
        T.func_attr({"tirx.noalias": True})
        for i0, i1, k in T.grid(T.int64(2), T.int64(3), T.int64(4)):
            with T.sblock("matmul"):
                v_i0, v_i1, v_k = T.axis.remap("SSR", [i0, i1, k])
                T.reads(x[v_i0, v_k], w[v_k, v_i1])
                T.writes(matmul[v_i0, v_i1])
                with T.init():
                    matmul[v_i0, v_i1] = T.float32(0.0)
                matmul[v_i0, v_i1] = matmul[v_i0, v_i1] + x[v_i0, v_k] * w[v_k, v_i1]

    @T.prim_func(private=True, s_tir=True)
    def relu(product: T.Buffer((T.int64(2), T.int64(3)), "float32"), compute: T.Buffer((T.int64(2), T.int64(3)), "float32")):
        T.func_attr({"tirx.noalias": True})
        for i0, i1 in T.grid(T.int64(2), T.int64(3)):
            with T.sblock("compute"):
                v_i0, v_i1 = T.axis.remap("SS", [i0, i1])
                T.reads(product[v_i0, v_i1])
                T.writes(compute[v_i0, v_i1])
                compute[v_i0, v_i1] = T.max(product[v_i0, v_i1], T.float32(0.0))

    @R.function
    def main(x: R.Tensor((2, 4), dtype="float32"), w: R.Tensor((4, 3), dtype="float32")) -> R.Tensor((2, 3), dtype="float32"):
        cls = Expected
        with R.dataflow():
            product = R.call_tir(cls.matmul, (x, w), out_ty=R.Tensor((2, 3), dtype="float32"))
            out = R.call_tir(cls.relu, (product,), out_ty=R.Tensor((2, 3), dtype="float32"))
            R.output(out)
        return out

# CASE: skipped_operator_stays
# An operator can be left for a library.
# RUN: relax.LegalizeOps(skip_ops=["relax.matmul"])
# CHECK-LABEL: def main(
# CHECK: [[PRODUCT:[a-z]+]]: {{.*}} = R.matmul(x, w
# CHECK-NEXT: R.call_tir(cls.relu, ([[PRODUCT]],)

# CASE: kernels_are_classified
# The matmul can take an elementwise epilogue (4), and relu is elementwise (0).
# RUN: relax.LegalizeOps | relax.AnnotateTIROpPattern
# CHECK-LABEL: def matmul(
# CHECK-NEXT: "op_pattern": 4
# CHECK-LABEL: def relu(
# CHECK-NEXT: "op_pattern": 0

# CASE: epilogue_is_grouped
# Both calls move into one primitive function.
# RUN: relax.LegalizeOps | relax.AnnotateTIROpPattern | relax.FuseOps
# EXEC: llvm
# CHECK-LABEL: def fused_matmul_relu(
# CHECK-NEXT: "Primitive":
# CHECK: R.call_tir(cls.matmul,
# CHECK-NEXT: R.call_tir(cls.relu,
# CHECK-LABEL: def main(
# CHECK-NOT: R.call_tir
# CHECK: cls.fused_matmul_relu(x, w)

# CASE: group_becomes_one_kernel
# The intermediate tensor becomes a buffer inside the kernel.
# RUN: relax.LegalizeOps | relax.AnnotateTIROpPattern | relax.FuseOps | relax.FuseTIR
# EXEC: llvm, via=[jit, export], vm=[bytecode, compiled]
# EXPECT:
@I.ir_module
class Expected:
    @T.prim_func(private=True, s_tir=True)
    def fused_matmul_relu(x: T.Buffer((T.int64(2), T.int64(4)), "float32"), w: T.Buffer((T.int64(4), T.int64(3)), "float32"), compute_intermediate: T.Buffer((T.int64(2), T.int64(3)), "float32")):
        T.func_attr({"tirx.noalias": True})
        matmul_intermediate = T.sblock_alloc_buffer((T.int64(2), T.int64(3)))
        for i0, i1, k in T.grid(T.int64(2), T.int64(3), T.int64(4)):
            with T.sblock("matmul"):
                v_i0, v_i1, v_k = T.axis.remap("SSR", [i0, i1, k])
                T.reads(x[v_i0, v_k], w[v_k, v_i1])
                T.writes(matmul_intermediate[v_i0, v_i1])
                with T.init():
                    matmul_intermediate[v_i0, v_i1] = T.float32(0.0)
                matmul_intermediate[v_i0, v_i1] = matmul_intermediate[v_i0, v_i1] + x[v_i0, v_k] * w[v_k, v_i1]
        for i0, i1 in T.grid(T.int64(2), T.int64(3)):
            with T.sblock("compute"):
                v_i0, v_i1 = T.axis.remap("SS", [i0, i1])
                T.reads(matmul_intermediate[v_i0, v_i1])
                T.writes(compute_intermediate[v_i0, v_i1])
                compute_intermediate[v_i0, v_i1] = T.max(matmul_intermediate[v_i0, v_i1], T.float32(0.0))

    @R.function
    def main(x: R.Tensor((2, 4), dtype="float32"), w: R.Tensor((4, 3), dtype="float32")) -> R.Tensor((2, 3), dtype="float32"):
        cls = Expected
        with R.dataflow():
            gv = R.call_tir(cls.fused_matmul_relu, (x, w), out_ty=R.Tensor((2, 3), dtype="float32"))
            R.output(gv)
        return gv

# CASE: fusion_level_zero
# Nothing is grouped.
# RUN: relax.LegalizeOps | relax.AnnotateTIROpPattern | relax.FuseOps(fuse_opt_level=0)
# CHECK-NOT: fused_

# CASE: two_matmuls_stay_apart
# A kernel has at most one matmul.
# RUN: pipeline("zero")
# EXEC: llvm
# CHECK-LABEL: def main(
# CHECK-COUNT-2: R.call_tir(cls.matmul,
@R.function
def before(x: R.Tensor((3, 3), "float32")):
    with R.dataflow():
        out = R.matmul(R.matmul(x, x), x)
        R.output(out)
    return out

# CASE: diamond_is_one_kernel
# Two elementwise branches that meet again fuse, for any number of rows.
# RUN: pipeline("zero")
# EXEC: llvm
# REF: np.abs(x) * -x
# CHECK-LABEL: def main(
# CHECK: R.call_tir(cls.fused_
# CHECK-NOT: R.call_tir
@R.function
def before(x: R.Tensor(("rows", 3), "float32")):
    with R.dataflow():
        out = R.multiply(R.abs(x), R.negative(x))
        R.output(out)
    return out

# CASE: reshape_kernel_becomes_a_view
# A kernel that only copies in order is replaced by a reshape, which moves no data.
# RUN: relax.LegalizeOps | relax.RewriteDataflowReshape
# EXEC: llvm
# REF: -x.reshape(6)
# CHECK-LABEL: def main(
# CHECK: R.reshape(x, R.shape([6]))
@R.function
def before(x: R.Tensor((2, 3), "float32")):
    with R.dataflow():
        out = R.negative(R.reshape(x, (6,)))
        R.output(out)
    return out

# CASE: last_use_is_overwritten
# The second sum may write into its operand; the first may not, as x is the caller's.
# RUN: relax.DataflowUseInplaceCalls
# EXEC: llvm
# REF: x + y + y
@I.ir_module
class Before:
    @R.function
    def main(x: R.Tensor((4,), "float32"), y: R.Tensor((4,), "float32")):
        with R.dataflow():
            total = R.add(x, y)
            out = R.add(total, y)
            R.output(out)
        return out

# EXPECT:
@I.ir_module
class Expected:
    @T.prim_func(private=True, s_tir=True)
    def add_inplace(total: T.Buffer((T.int64(4),), "float32"), y: T.Buffer((T.int64(4),), "float32")):
        T.func_attr({"tirx.noalias": True})
        for ax0 in range(T.int64(4)):
            with T.sblock("T_add"):
                v_ax0 = T.axis.spatial(T.int64(4), ax0)
                T.reads(total[v_ax0], y[v_ax0])
                T.writes(total[v_ax0])
                total[v_ax0] = total[v_ax0] + y[v_ax0]

    @R.function
    def main(x: R.Tensor((4,), dtype="float32"), y: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        cls = Expected
        with R.dataflow():
            total: R.Tensor((4,), dtype="float32") = R.add(x, y)
            out: R.Tensor((4,), dtype="float32") = R.call_tir_inplace(cls.add_inplace, (total, y), out_ty=R.Tensor((4,), dtype="float32"), inplace_indices=[0])
            R.output(out)
        return out

# CASE: sort_is_dispatched
# On a CPU, sorting is a call into TVM's runtime.
# RUN: relax.DispatchSortScan
# TARGET: llvm
# CHECK: "tvm.contrib.sort.sort"
# CHECK-NOT: R.sort
# EXEC: llvm
# REF: np.sort(x, axis=1)
@R.function
def before(x: R.Tensor((2, 7), "float32")):
    out = R.sort(x, axis=1)
    return out

# CASE: sampling_is_dispatched
# Each draw picks the first class whose cumulative probability exceeds it.
# RUN: relax.DispatchSampling
# TARGET: llvm
# CHECK: R.cumsum(
# CHECK-NOT: R.multinomial_from_uniform
# EXEC: llvm
# INPUT: p=[[0.25, 0.5, 0.25]], draws=[[0.1], [0.6], [0.9]], rows=0 => [[0], [1], [2]]
@R.function
def before(p: R.Tensor((1, 3), "float32"), draws: R.Tensor((3, 1), "float32"), rows: R.Tensor((3, 1), "int64")):
    out = R.multinomial_from_uniform(p, draws, rows, dtype="int64")
    return out

# CASE: attention_keeps_its_numbers
# A small attention layer gives the results that were stored for it.
# RUN: pipeline("zero")
# EXEC: llvm
# REF: snapshot
@R.function
def before(q: R.Tensor((3, 4), "float32"), k: R.Tensor((5, 4), "float32"), v: R.Tensor((5, 2), "float32")):
    with R.dataflow():
        scores = R.matmul(q, R.permute_dims(k))
        out = R.matmul(R.nn.softmax(scores), v)
        R.output(out)
    return out
