import numpy as np
import pytest
import tvm
from tvm import relax, s_tir, tirx

from goldtest.tvmapi.ir import errors, modules, wellformed
from goldtest.tvmapi.parsing.parse import default_names, parse_definition

BLOCK = """\
@T.prim_func(s_tir=True)
def copy(A: T.Buffer((4,), "int32")):
    for i in range(4):
        with T.sblock("unmistakable"):
            v = T.axis.spatial(4, i)
            A[v] = 7
"""


def parse(source):
    return parse_definition(source, default_names(), "case.py", 1)


def kernel(*lines):
    head = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((4,), "int32")):\n'
    return modules.as_module(parse(head + "".join(f"    {line}\n" for line in lines)))


def described(action):
    with pytest.raises(RuntimeError) as caught:
        action()
    return errors.describe_error(caught.value)


def test_a_bare_function_becomes_main():
    function = parse(BLOCK)
    assert modules.global_symbol(modules.as_module(function)["main"]) == "main"
    assert modules.global_symbol(modules.as_module(function, keep_symbol=True)["main"]) == "copy"
    assert modules.global_symbol(function) == "copy"


def test_a_module_is_cloned():
    mod = modules.as_module(parse(BLOCK))
    modules.as_module(mod)["other"] = parse(BLOCK)
    assert modules.function_names(mod) == ["main"]


def test_printing_leaves_out_the_imports():
    text = modules.print_module(modules.as_module(parse(BLOCK)))
    assert text.startswith("@I.ir_module\n") and text.endswith("A[v] = 7\n")


def test_the_fingerprint_sees_a_tensor_change_in_place():
    tensor = tvm.runtime.tensor(np.zeros(3, "float32"))
    mod = modules.as_module(relax.Function([], relax.const(tensor)))
    before = modules.fingerprint(mod)
    assert modules.fingerprint(mod.with_attr("a", 1)) != before
    tensor.copyfrom(np.ones(3, "float32"))
    assert modules.fingerprint(mod) != before


def test_free_variables_are_ill_formed_unless_allowed():
    mod = kernel("i = T.int32()", "A[i] = 1")
    assert "undefined variable i" in wellformed.ill_formed(mod)
    assert wellformed.ill_formed(mod, free_vars=True) is None
    x = relax.Var("x", relax.TensorType((2,), "float32"))
    mod = modules.as_module(relax.Function([], x, x.ty))
    assert "x is not defined" in wellformed.ill_formed(mod)
    assert wellformed.ill_formed(mod, free_vars=True) is None


def test_allowing_free_variables_hides_no_other_fault():
    free, twice = tirx.Var("free", "int32"), tirx.Var("twice", "int32")
    body = tirx.SeqStmt([tirx.Evaluate(free), tirx.Bind(twice, 1), tirx.Bind(twice, 2)])
    assert "twice" in wellformed.ill_formed(
        modules.as_module(tirx.PrimFunc([], body)), free_vars=True
    )


def test_a_pragma_may_name_a_variable_that_is_gone_but_hides_nothing():
    lines = ["i = T.int32()", 'T.attr(i, "pragma_unroll_explicit", 1)']
    assert wellformed.ill_formed(kernel(*lines, "A[0] = 1")) is None
    assert "undefined variable i" in wellformed.ill_formed(kernel(*lines, "A[i] = 1"))


def test_no_other_attribute_may_name_an_undefined_variable():
    mod = kernel("i = T.int32()", 'T.attr(i, "other", 1)', "A[0] = 1")
    assert "undefined variable i" in wellformed.ill_formed(mod)


def test_a_kernel_may_lack_a_size_only_if_it_never_computes_with_it():
    lines = ["n = T.int32()", 'B = T.decl_buffer((n,), "int32", data=A.data)']
    mark = 'T.func_attr({"tirx.is_global_func": True})'
    assert wellformed.ill_formed(kernel(mark, *lines, "B[0] = 1")) is None
    assert "undefined variable n" in wellformed.ill_formed(kernel(mark, *lines, "B[0] = n"))
    assert "undefined variable n" in wellformed.ill_formed(kernel(*lines, "B[0] = 1"))


def test_a_loop_variable_inside_a_block_is_ill_formed():
    assert "non-opaque" in wellformed.ill_formed(
        modules.as_module(parse(BLOCK.replace("A[v]", "A[i]")))
    )


def test_a_schedule_error_is_described_without_the_ir():
    schedule = s_tir.Schedule(modules.as_module(parse(BLOCK)))
    text = described(lambda: schedule.split(schedule.get_loops("unmistakable")[0], [1, 3]))
    assert text.startswith("ScheduleError: An error occurred in the schedule primitive 'split'")
    assert "The product of factors" in text
    assert "unmistakable" not in text and "^" not in text and "Access path" not in text


def test_a_verifiers_error_is_described_without_the_ir():
    target = tvm.target.Target({"kind": "cuda", "arch": "sm_80"})
    mod = tirx.transform.BindTarget(target)(modules.as_module(parse(BLOCK)))
    text = described(lambda: tirx.transform.VerifyMemory()(mod))
    assert text.endswith("Did you forget to bind?")
    mod = kernel('for i in T.thread_binding(4096, "threadIdx.x"):', "    A[i] = 31415")
    mod = s_tir.transform.LowerOpaqueBlock()(s_tir.transform.UnifyThreadBinding()(mod))
    verify = tvm.get_global_func("s_tir.transform.VerifyGPUCode")({"max_threads_per_block": 1024})
    text = described(lambda: verify(mod))
    assert "4096" in text and "31415" not in text


def test_an_ordinary_error_keeps_all_its_lines():
    assert errors.describe_error(ValueError("one\n  two")) == "ValueError: one\n  two"
