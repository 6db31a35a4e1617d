# RUN: relax.LegalizeOps
@I.ir_module
class Before:
    @R.function
    def start():
        return R.ones((4,), "float32")

    @R.function
    def step(state: R.Tensor((4,), "float32"), x: R.Tensor((4,), "float32")):
        return R.add(R.multiply(state, x), x)

def twice(functions):
    x = np.array([0.5, -1, 2, 3], "float32")
    first = functions["step"](functions.start(), x)
    return first, functions.step(first, x)

# CASE: against_the_input
# EXEC: llvm, driver=twice

# CASE: named_functions_and_a_ref
# EXEC: llvm, driver=once
# REF: np.array([2, 4, 6, 8])
def once(start, step):
    return step(start(), np.array([1, 2, 3, 4], "float32"))
