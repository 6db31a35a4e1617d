import numpy as np
import pytest
import tvm
from tvm import relax, tirx

from goldtest.tvmapi.compare.difference import difference, equal
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.parsing.parse import default_names, parse_definition

MODULE = """\
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def first(A: T.Buffer((4,), "int32")):
        for i in range(4):
            with T.sblock("fill"):
                v = T.axis.spatial(4, i)
                A[v] = 7

    @T.prim_func(s_tir=True)
    def second(A: T.Buffer((4,), "int32")):
        A[0] = 0

    @R.function
    def main():
        y = R.call_tir(Module.first, (), R.Tensor((4,), "int32"))
        return y
"""


def module(source=MODULE):
    return modules.as_module(parse_definition(source, default_names(), "case.py", 1))


def kernel(*lines):
    head = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((4,), "int32")):\n'
    return module(head + "".join(f"    {line}\n" for line in lines))


def returning(array):
    return modules.as_module(relax.Function([], relax.const(array, str(array.dtype))))


def changed_lines(found):
    (diff,) = (block.text for block in found.blocks if block.style == "diff")
    return [line[0] + line[1:].strip() for line in diff.split("\n")[2:] if line[0] in "+-"]


def renamed(source):
    for old, new in [("A", "Out"), ('"fill"', '"b"'), (" i ", " k "), (" i)", " k)")]:
        source = source.replace(old, new)
    return source


def test_names_make_no_difference():
    assert difference(module(), module(renamed(MODULE))) is None


def test_the_first_difference_is_named_underlined_and_alone_in_the_diff():
    found = difference(module(renamed(MODULE).replace("= 7", "= 8")), module())
    assert found.function == "first"
    assert found.message == (
        "function 'first' differs in the value of the store to A, in block \"fill\", in loop i: "
        "expected has 8, actual has 7"
    )
    marked = [block.text for block in found.blocks if block.style == "marked"]
    assert "Out[v] = 8\n         ^" in marked[0] and "A[v] = 7\n       ^" in marked[1]
    assert changed_lines(found) == ["-A[v] = 8", "+A[v] = 7"]


def test_renaming_does_not_hide_swapped_variables():
    found = difference(
        kernel("for i, j in T.grid(4, 4):", "    A[i] = j"),
        kernel("for j, i in T.grid(4, 4):", "    A[i] = j"),
    )
    assert changed_lines(found) == ["-A[j] = i", "+A[i] = j"]


def test_missing_and_extra_functions_are_named():
    found = difference(module(), module(MODULE.replace("second", "third")))
    assert "actual lacks the function 'second'" in found.message
    assert "'third', which expected lacks" in found.message


def test_one_function_is_compared_with_its_calls_by_name():
    assert difference(module(), module(MODULE.replace("= 7", "= 8")), functions=["main"]) is None
    other = module(MODULE.replace("Module.first", "Module.second"))
    for free_vars in (False, True):
        assert difference(module(), other, free_vars, ["main"]).function == "main"
        assert not equal(module(), other, free_vars)
    lacking = module(MODULE.replace("second", "third"))
    assert "lacks" in difference(module(), lacking, functions=["second"]).message


def test_free_variables_are_paired_only_on_request():
    sides = [kernel("i = T.int32()", "A[i] = 1") for _ in range(2)]
    assert "not the same variable" in difference(*sides).message
    assert difference(*sides, free_vars=True) is None


def test_lowered_ir_equals_its_copy():
    def lowered(value):
        target = tvm.target.Target("llvm", host="llvm")
        bound = tirx.transform.BindTarget(target)(kernel(f"A[0] = {value}"))
        return tirx.transform.MakePackedAPI()(bound)

    assert equal(lowered(1), lowered(1))
    assert "expected has 1, actual has 2" in difference(lowered(1), lowered(2)).message


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        (np.float32([1, 2]), np.float32([1, 3]), "at [1] expected has 2.0, actual has 3.0"),
        (np.float32([0]), np.float32([-0.0]), "expected has 0.0, actual has -0.0"),
        (np.array(2**40), np.array(0), "expected has 1099511627776, actual has 0"),
        (np.zeros(2, "int32"), np.zeros(2, "uint32"), "uint32"),
        (np.zeros((2, 3)), np.zeros((3, 2)), "expected has 2, actual has 3"),
    ],
)
def test_tensor_constants_differ(a, b, words):
    assert words in difference(returning(a), returning(b)).message


def test_nan_equals_nan():
    assert equal(returning(np.float32([np.nan])), returning(np.float32([np.nan])))


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [("1", "T.int32(1)", "1 (plain int), actual has 1 (int32 IntImm)"), ("True", "1", "True")],
)
def test_attributes_that_look_alike(a, b, words):
    sides = [kernel(f'T.func_attr({{"k": {value}}})', "A[0] = 1") for value in (a, b)]
    message = difference(*sides).message
    assert "the attribute 'k'" in message and words in message


def test_module_attributes_and_global_infos_count():
    assert "the attribute 'k'" in difference(module(), module().with_attr("k", 1)).message
    infos = '    I.module_global_infos({"vdevice": [I.vdevice("llvm")]})\n'
    placed = module(MODULE.replace("Module:\n", "Module:\n" + infos))
    assert "global infos" in difference(module(), placed).message


def test_the_inverse_of_an_index_map_counts():
    def with_inverse(inverse):
        index_map = f"T.index_map(lambda i: [i + 1], inverse_index_map=lambda i: [{inverse}])"
        return kernel(f'T.func_attr({{"map": {index_map}}})', "A[0] = 1")

    assert equal(with_inverse("i - 1"), with_inverse("i - 1"))
    assert "inverse" in difference(with_inverse("i - 1"), with_inverse("i - 2")).message


def test_a_long_module_gives_a_short_report():
    def counting(step):
        return modules.as_module(
            tirx.PrimFunc([], tirx.SeqStmt([tirx.Evaluate(i * step) for i in range(5000)]))
        )

    found = difference(counting(1), counting(2))
    assert "expected has 1, actual has 2" in found.message
    assert sum(block.text.count("\n") for block in found.blocks) < 130
