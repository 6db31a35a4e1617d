import ast
import linecache
import sys
import textwrap

import numpy as np
import pytest

from goldtest import stored
from goldtest.tvmapi import install
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.ir.errors import ScriptError, as_script_error
from goldtest.tvmapi.parsing.parse import default_names, parse_definition, python_module

KERNEL = """\
@T.prim_func(s_tir=True)
def fill(A: T.Buffer((n,), "int32")):
    A[0] = 1
"""
FREE = """\
@T.prim_func(s_tir=True{})
def f(A: T.Buffer((4,), "int32")):
    i = T.int32()
    A[i] = 1
"""
NESTED = """\
def before():
    @I.ir_module
    class Module:
        I.module_attrs({{"case": {0}}})
# CHECK: a comment at the margin
        @T.prim_func(s_tir=True)
        def main(A: T.Buffer((4,), "int32")):
            A[0] = {0}
    return Module
"""


@pytest.fixture(autouse=True, params=["0", "1"], ids=["shortcuts", "plain"])
def either_parser(request, monkeypatch):
    monkeypatch.setenv("GOLDTEST_PLAIN_PARSER", request.param)


def parse(source, check=False, **names):
    return parse_definition(source, default_names() | names, "case.py", 10, check)


def run(namespace, text, part):
    """Executes one part of a file under its true line numbers."""
    tree = ast.increment_lineno(ast.parse(part), text[: text.rindex(part)].count("\n"))
    exec(compile(tree, namespace["__file__"], "exec"), namespace)


def test_a_definition_sees_the_namespace_and_keeps_its_name():
    function = parse(KERNEL, n=4)
    assert function.__name__ == modules.global_symbol(function) == "fill"
    assert "T.Buffer((4,)" in function.script()


def test_decorator_options_are_honoured():
    assert modules.global_symbol(parse(KERNEL.replace("True", "True, private=True"), n=4)) is None
    assert not parse("@R.function(pure=False)\ndef f(x: R.Tensor):\n    return x\n").is_pure


def test_a_misspelt_option_of_a_class_is_refused():
    with pytest.raises(ScriptError, match="unexpected keyword argument 'stir'"):
        parse("@I.ir_module(stir=True)\nclass M:\n" + textwrap.indent(KERNEL, "    "), n=4)


def test_well_formedness_is_checked_only_if_both_ask_for_it():
    assert modules.is_ir(parse(FREE.format("")))
    assert modules.is_ir(parse(FREE.format(", check_well_formed=False"), check=True))
    with pytest.raises(ScriptError, match="not well-formed"):
        parse(FREE.format(""), check=True)


def test_an_error_has_its_place_in_the_file_and_no_snippet():
    with pytest.raises(ScriptError) as caught:
        parse(KERNEL.replace("= 1", '= len("é") + T.nothing'), n=4)
    error = caught.value
    assert (error.file, error.line, error.column, error.width) == ("case.py", 12, 23, 9)
    assert error.type_name == "DiagnosticError"
    assert "nothing" in error.message and "-->" not in error.message


def test_a_syntax_error_has_its_place_too():
    with pytest.raises(ScriptError) as caught:
        parse(KERNEL.replace("= 1", "= = 1"))
    assert (caught.value.type_name, caught.value.line) == ("SyntaxError", 12)


@pytest.mark.parametrize("future", ["", "from __future__ import annotations\n"])
def test_each_case_gets_its_own_nested_class(future):
    text = NESTED.format(1) + "def broken(:\n\f# \u2028\n" + future + NESTED.format(2)
    with python_module("cases.py", text) as namespace:
        run(namespace, text, future + NESTED.format(2))
        assert "A[0] = 2" in namespace["before"]().script()


def test_a_nested_class_with_no_functions_is_never_another_cases():
    part = "def before():\n    @I.ir_module\n    class Module:\n        I.module_attrs({})\n"
    text = NESTED.format(1) + part
    with python_module("cases.py", text) as namespace:
        run(namespace, text, part)
        # TVM takes a class's names from its functions, so this one cannot parse.
        with pytest.raises(Exception, match="Undefined variable: I") as caught:
            namespace["before"]()
    assert as_script_error(caught.value).line == text.count("\n")


def test_macros_work_at_the_top_and_within_a_definition():
    macro = "@T.inline\ndef put(A, i):\n    A[i] = 5\n"
    inner = "@T.inline\n    def again():\n        put(A, 1)\n    put(A, 0)\n    again()"
    kernel = KERNEL.replace("A[0] = 1", inner)
    with python_module("cases.py", macro + kernel) as namespace:
        run(namespace, macro + kernel, macro)
        function = parse_definition(kernel, namespace | {"n": 4}, "cases.py", 4)
    assert difference.equal(function, parse(KERNEL.replace("= 1", "= 5\n    A[1] = 5"), n=4))


def test_a_rewriter_works():
    text = """\
@R.rewriter
class Swap:
    @R.function
    def pattern(x: R.Tensor((4,), "float32")):
        return R.exp(x)

    @R.function
    def replacement(x: R.Tensor((4,), "float32")):
        return R.log(x)
"""
    before = """\
@R.function
def f(x: R.Tensor((4,), "float32")):
    with R.dataflow():
        y = R.exp(x)
        R.output(y)
    return y
"""
    with python_module("cases.py", text) as namespace:
        run(namespace, text, text)
        assert "R.log(x)" in namespace["Swap"](parse(before)).script()


def test_other_errors_are_no_script_errors():
    assert as_script_error(ValueError("error: x\n --> f.py:1:1\n")) is None


def test_a_python_module_loads_stored_files_and_leaves_nothing_behind(tmp_path):
    name, content = stored.encode("case", np.arange(3))
    (tmp_path / name).write_bytes(content)
    file = str(tmp_path / "case.py")
    with python_module(file, "") as namespace:
        assert namespace["stored"](name).tolist() == [0, 1, 2]
    assert namespace["__name__"] not in sys.modules
    assert file not in linecache.cache


def test_a_slice_that_is_no_longer_a_vector_gets_a_hint():
    source = (
        '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((8,), "int32")):\n    A[0:4] = A[{load}]\n'
    )
    parse_definition(source.format(load="T.Ramp(4, 1, 4)"), default_names(), "f", 1)
    if install.version("tvm").startswith("0.26"):
        pytest.skip("this release loads a slice as a vector")
    with pytest.raises(ScriptError) as raised:
        parse_definition(source.format(load="4:8"), default_names(), "f", 1)
    assert "T.Ramp" in install.renaming_hint(raised.value.message)
