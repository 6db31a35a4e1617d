# Passes that remove or reorder bindings without changing what is computed.

# CASE: dead_binding
# A result that nothing uses is not computed.
# RUN: relax.DeadCodeElimination
# VERIFY: idempotent
# EXEC: llvm
# REF: -x
@R.function
def before(x: R.Tensor((4,), "float32")):
    with R.dataflow():
        square = R.multiply(x, x)
        unused = R.add(square, x)
        out = R.negative(x)
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
    with R.dataflow():
        out: R.Tensor((4,), dtype="float32") = R.negative(x)
        R.output(out)
    return out

# CASE: dead_private_function
# A private function that nothing calls leaves the module.
# RUN: relax.DeadCodeElimination
@I.ir_module
class Before:
    @R.function(private=True)
    def orphan(x: R.Tensor((4,), "float32")):
        return R.exp(x)

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        return x

# EXPECT:
@I.ir_module
class Expected:
    @R.function
    def main(x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        return x

# CASE: impure_call_is_not_dead
# An unused result is no reason to drop a call that has effects.
# RUN: relax.DeadCodeElimination
# EXPECT: unchanged
@R.function(pure=False)
def before(x: R.Tensor((4,), "float32")):
    ignored = R.print(x, format="x is {}")
    return x

# CASE: aliases_collapse
# A chain of renamings is replaced by its source.
# RUN: relax.CanonicalizeBindings
# EXEC: llvm
@R.function
def before(x: R.Tensor((4,), "float32")):
    first = x
    second = first
    out = R.add(first, second)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
    out: R.Tensor((4,), dtype="float32") = R.add(x, x)
    return out

# CASE: item_of_a_known_tuple
# Packing a value and taking it out again gives the value.
# RUN: relax.CanonicalizeBindings
# EXEC: llvm
# REF: y - x
@R.function
def before(x: R.Tensor((4,), "float32"), y: R.Tensor((4,), "float32")):
    pair = (x, y)
    out = R.subtract(pair[1], pair[0])
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((4,), dtype="float32"), y: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
    pair: R.Tuple(R.Tensor((4,), dtype="float32"), R.Tensor((4,), dtype="float32")) = x, y
    out: R.Tensor((4,), dtype="float32") = R.subtract(y, x)
    return out

# CASE: repeated_call
# The second of two equal calls reuses the first.
# RUN: relax.EliminateCommonSubexpr | relax.CanonicalizeBindings
# EXEC: llvm
# REF: (x + y) ** 2
@R.function
def before(x: R.Tensor((4,), "float32"), y: R.Tensor((4,), "float32")):
    with R.dataflow():
        left = R.add(x, y)
        right = R.add(x, y)
        out = R.multiply(left, right)
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((4,), dtype="float32"), y: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
    with R.dataflow():
        left: R.Tensor((4,), dtype="float32") = R.add(x, y)
        out: R.Tensor((4,), dtype="float32") = R.multiply(left, left)
        R.output(out)
    return out

# CASE: calls_with_other_attributes_differ
# Sums over different axes are no common subexpression.
# RUN: relax.EliminateCommonSubexpr
# EXPECT: unchanged
@R.function
def before(x: R.Tensor((3, 3), "float32")):
    with R.dataflow():
        columns = R.sum(x, axis=0)
        rows = R.sum(x, axis=1)
        out = R.add(columns, rows)
        R.output(out)
    return out

# CASE: pure_run_becomes_dataflow
# Consecutive pure calls form a block, which ends at the print.
# RUN: relax.ConvertToDataflow
@R.function(pure=False)
def before(x: R.Tensor((4,), "float32")):
    a = R.exp(x)
    b = R.add(a, x)
    shown = R.print(b, format="{}")
    c = R.negative(b)
    return c

# EXPECT:
@R.function(pure=False)
def expected(x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
    with R.dataflow():
        a: R.Tensor((4,), dtype="float32") = R.exp(x)
        b: R.Tensor((4,), dtype="float32") = R.add(a, x)
        R.output(b)
    R.print(b, format=R.str("{}"))
    c: R.Tensor((4,), dtype="float32") = R.negative(b)
    return c

# CASE: dataflow_block_is_opened
# The bindings stay, as ordinary variables.
# RUN: relax.ToNonDataflow
# EXEC: llvm
@R.function
def before(x: R.Tensor((4,), "float32")):
    with R.dataflow():
        a = R.exp(x)
        b = R.add(a, x)
        R.output(b)
    return b

# EXPECT:
@R.function
def expected(x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
    a: R.Tensor((4,), dtype="float32") = R.exp(x)
    b: R.Tensor((4,), dtype="float32") = R.add(a, x)
    return b

# CASE: depth_first_order
# Each of two interleaved chains is finished before the other starts.
# RUN: relax.TopologicalSort(order="depth-first", direction="from-outputs")
# EXEC: llvm
# VERIFY: deterministic
@R.function
def before(x: R.Tensor((4,), "float32"), y: R.Tensor((4,), "float32")):
    with R.dataflow():
        x1 = R.exp(x)
        y1 = R.sin(y)
        x2 = R.negative(x1)
        y2 = R.abs(y1)
        out = R.add(x2, y2)
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((4,), dtype="float32"), y: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
    with R.dataflow():
        x1: R.Tensor((4,), dtype="float32") = R.exp(x)
        x2: R.Tensor((4,), dtype="float32") = R.negative(x1)
        y1: R.Tensor((4,), dtype="float32") = R.sin(y)
        y2: R.Tensor((4,), dtype="float32") = R.abs(y1)
        out: R.Tensor((4,), dtype="float32") = R.add(x2, y2)
        R.output(out)
    return out

# CASE: reshape_of_a_reshape
# Only the last shape matters.
# RUN: relax.RemoveRedundantReshape | relax.DeadCodeElimination
# EXEC: llvm
# REF: x.reshape(4, 3)
@R.function
def before(x: R.Tensor((2, 6), "float32")):
    with R.dataflow():
        flat = R.reshape(x, (12,))
        out = R.reshape(flat, (4, 3))
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((2, 6), dtype="float32")) -> R.Tensor((4, 3), dtype="float32"):
    with R.dataflow():
        out: R.Tensor((4, 3), dtype="float32") = R.reshape(x, R.shape([4, 3]))
        R.output(out)
    return out
