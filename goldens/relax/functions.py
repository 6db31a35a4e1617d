# Passes that change which functions a module has, and how they call each other.

# CASE: private_function_is_inlined
# Both calls are replaced by the body, and the function goes.
# RUN: relax.InlinePrivateFunctions
# EXEC: llvm
# REF: x ** 4
@I.ir_module
class Before:
    @R.function(private=True)
    def square(x: R.Tensor((4,), "float32")):
        y = R.multiply(x, x)
        return y

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        once = Before.square(x)
        twice = Before.square(once)
        return twice

# EXPECT:
@I.ir_module
class Expected:
    @R.function
    def main(x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        y: R.Tensor((4,), dtype="float32") = R.multiply(x, x)
        y_1: R.Tensor((4,), dtype="float32") = R.multiply(y, y)
        return y_1

# CASE: public_function_is_not_inlined
# It may be replaced or called from outside.
# RUN: relax.InlinePrivateFunctions
# EXPECT: unchanged
@I.ir_module
class Before:
    @R.function
    def square(x: R.Tensor((4,), "float32")):
        y = R.multiply(x, x)
        return y

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        out = Before.square(x)
        return out

# CASE: closure_is_lifted
# The inner function becomes global, and what it captured becomes a parameter.
# RUN: relax.LambdaLift
# EXEC: llvm
# REF: y - x
@I.ir_module
class Before:
    @R.function
    def main(x: R.Tensor((4,), "float32"), y: R.Tensor((4,), "float32")):
        @R.function
        def less_x(z: R.Tensor((4,), "float32")) -> R.Tensor((4,), "float32"):
            difference = R.subtract(z, x)
            return difference

        out = less_x(y)
        return out

# EXPECT:
@I.ir_module
class Expected:
    @R.function(private=True)
    def main_less_x(z: R.Tensor((4,), dtype="float32"), x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        difference: R.Tensor((4,), dtype="float32") = R.subtract(z, x)
        return difference

    @R.function
    def main(x: R.Tensor((4,), dtype="float32"), y: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        cls = Expected
        less_x: R.Any = R.make_closure(cls.main_less_x, (x,))
        out: R.Tensor((4,), dtype="float32") = R.invoke_pure_closure(less_x, (y,), ty_args=(R.Tensor((4,), dtype="float32"),))
        return out

# CASE: unused_parameter_is_removed
# The callee and its caller both lose it.
# RUN: relax.RemoveUnusedParameters
# EXEC: llvm
# REF: -y
@I.ir_module
class Before:
    @R.function(private=True)
    def negate_second(a: R.Tensor((4,), "float32"), b: R.Tensor((4,), "float32")):
        negated = R.negative(b)
        return negated

    @R.function
    def main(x: R.Tensor((4,), "float32"), y: R.Tensor((4,), "float32")):
        out = Before.negate_second(x, y)
        return out

# EXPECT:
@I.ir_module
class Expected:
    @R.function(private=True)
    def negate_second(b: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        negated: R.Tensor((4,), dtype="float32") = R.negative(b)
        return negated

    @R.function
    def main(x: R.Tensor((4,), dtype="float32"), y: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        cls = Expected
        out: R.Tensor((4,), dtype="float32") = cls.negate_second(y)
        return out

# CASE: unused_result_is_removed
# No caller takes the first element of the tuple.
# RUN: relax.RemoveUnusedOutputs
# EXEC: llvm
# REF: np.abs(x)
@I.ir_module
class Before:
    @R.function(private=True)
    def both(x: R.Tensor((4,), "float32")):
        sign = R.sign(x)
        size = R.abs(x)
        return (sign, size)

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        pair = Before.both(x)
        out = pair[1]
        return out

# EXPECT:
@I.ir_module
class Expected:
    @R.function(private=True)
    def both(x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        size: R.Tensor((4,), dtype="float32") = R.abs(x)
        return size

    @R.function
    def main(x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        cls = Expected
        gv: R.Tensor((4,), dtype="float32") = cls.both(x)
        return gv

# CASE: tuple_parameter_is_expanded
# A private function takes the elements one by one.
# RUN: relax.ExpandTupleArguments
# EXEC: llvm
# REF: x - y
@I.ir_module
class Before:
    @R.function(private=True)
    def difference(pair: R.Tuple(R.Tensor((4,), "float32"), R.Tensor((4,), "float32"))):
        result = R.subtract(pair[0], pair[1])
        return result

    @R.function
    def main(x: R.Tensor((4,), "float32"), y: R.Tensor((4,), "float32")):
        out = Before.difference((x, y))
        return out

# EXPECT:
@I.ir_module
class Expected:
    @R.function(private=True)
    def difference(pair_0: R.Tensor((4,), dtype="float32"), pair_1: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        result: R.Tensor((4,), dtype="float32") = R.subtract(pair_0, pair_1)
        return result

    @R.function
    def main(x: R.Tensor((4,), dtype="float32"), y: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        cls = Expected
        out: R.Tensor((4,), dtype="float32") = cls.difference(x, y)
        return out

# CASE: private_functions_get_symbols
# Code generation needs a name for each function.
# RUN: relax.AttachGlobalSymbol
@I.ir_module
class Before:
    @T.prim_func(private=True, s_tir=True)
    def clear(A: T.Buffer((1,), "int32")):
        A[0] = 0

    @R.function(private=True)
    def same(x: R.Tensor((1,), "int32")):
        return x

# EXPECT:
@I.ir_module
class Expected:
    @T.prim_func(s_tir=True)
    def clear(A: T.Buffer((1,), "int32")):
        A[0] = 0

    @R.function
    def same(x: R.Tensor((1,), dtype="int32")) -> R.Tensor((1,), dtype="int32"):
        return x

# CASE: name_follows_the_symbol
# A public function is renamed in the module to what it is exported as.
# RUN: relax.NormalizeGlobalVar
# ALLOW: ill_formed
# VERIFY: well_formed
def before():
    function = tirx.PrimFunc([], tirx.Evaluate(0))
    return tvm.IRModule({"draft": function.with_attr("global_symbol", "identity")})

# EXPECT:
@I.ir_module
class Expected:
    @T.prim_func
    def identity():
        T.evaluate(0)

# CASE: nested_calls_are_flattened
# Each call gets a binding of its own. TVMScript cannot write the input, as its parser normalises.
# RUN: relax.Normalize
# ALLOW: ill_formed
# VERIFY: well_formed
def before():
    x = relax.Var("x", relax.TensorType([4], "float32"))
    typed = relax.BlockBuilder().normalize
    pair = relax.Tuple([typed(relax.op.exp(x)), typed(relax.op.negative(x))])
    return relax.Function([x], pair, pair.ty)

# EXPECT:
@R.function(private=True)
def expected(x: R.Tensor((4,), dtype="float32")) -> R.Tuple(R.Tensor((4,), dtype="float32"), R.Tensor((4,), dtype="float32")):
    gv: R.Tensor((4,), dtype="float32") = R.exp(x)
    gv1: R.Tensor((4,), dtype="float32") = R.negative(x)
    return (gv, gv1)

# CASE: purity_is_taken_on_trust
# A pure packed call becomes a plain one, in a function that is declared pure by force.
# RUN: relax.RemovePurityChecking
@R.function
def before(x: R.Tensor((4,), "float32")):
    out = R.call_pure_packed("vm.builtin.copy", x, ty_args=R.Tensor((4,), "float32"))
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
    R.func_attr({"relax.force_pure": True})
    out: R.Tensor((4,), dtype="float32") = R.call_packed("vm.builtin.copy", x, ty_args=(R.Tensor((4,), dtype="float32"),))
    return out
