import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import tvm
from tvm import relax, s_tir, tirx

from goldtest.failure import Failed
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import modules, wellformed
from goldtest.tvmapi.parsing.parse import default_names, parse_definition, python_module
from goldtest.tvmapi.printing.render import render, roundtrip, text_form

SOURCES = {
    re.search(r"^(?:def|class) (\w+)", source, re.M)[1]: source
    for source in re.split(
        r"(?m)^(?=@)", (Path(__file__).parents[1] / "Inputs" / "modules.py").read_text()
    )[1:]
}


def module(source):
    return modules.as_module(parse_definition(source, default_names(), "case.py", 1))


def kernel(*lines):
    head = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((4,), "int32")):\n'
    return module(head + "".join(f"    {line}\n" for line in lines))


def returning(array):
    constant = relax.const(array, str(array.dtype))
    return relax.transform.Normalize()(modules.as_module(relax.Function([], constant)))


@pytest.fixture
def written(tmp_path):
    """Renders a module, and checks that the golden loads from a folder as that module."""

    def write(mod, bare=True, free_vars=False, **names):
        namespace = default_names() | names
        golden = render(mod, bare=bare, stem="case", namespace=namespace, free_vars=free_vars)
        assert not golden.text, golden.reason
        for name, content in golden.files.items():
            (tmp_path / name).write_bytes(content)
        with python_module(str(tmp_path / "case.py"), golden.source) as namespace:
            loaded = parse_definition(golden.source, namespace | names, "case.py", 1)
        loaded = modules.as_module(loaded, keep_symbol='"global_symbol"' in golden.source)
        assert difference.difference(loaded, mod, free_vars) is None
        return golden

    return write


def stages(mod, kind):
    """The module after each pass of the default pipelines that changes it."""
    outputs = [mod]

    @tvm.instrument.pass_instrument
    class Recorder:
        def run_after_pass(self, mod, info):
            if len(mod.functions) and not difference.equal(mod, outputs[-1]):
                # A copy, because some passes of 0.26 change their input in place.
                outputs.append(tvm.ir.load_json(tvm.ir.save_json(mod)))

    config = {"kind": "cuda", "arch": "sm_80"} if kind == "cuda" else kind
    target = tvm.target.Target(config, host="llvm")
    with target, tvm.transform.PassContext(instruments=[Recorder()]):
        tvm.compile(mod, target, relax_pipeline=relax.get_default_pipeline(target))
    return outputs[1:]


@pytest.mark.parametrize("name", SOURCES)
def test_every_sample_gets_a_structural_golden(name, written):
    source = written(module(SOURCES[name])).source
    assert source.startswith("@") and "#" not in source and "metadata" not in source


@pytest.mark.parametrize(
    ("name", "kind"),
    [("dynamic", "llvm"), ("gpu_reduce", "cuda"), ("symbolic", "llvm")],
)
def test_every_stage_is_well_formed_and_gets_a_structural_golden(name, kind, written):
    outputs = stages(module(SOURCES[name]), kind)
    assert len(outputs) > 5
    for output in outputs:
        before = modules.fingerprint(output)
        assert wellformed.ill_formed(output) is None
        written(output)
        assert modules.fingerprint(output) == before


def test_a_bare_function_stays_bare_unless_that_loses_something(written):
    mod = kernel("A[0] = 1")
    assert written(mod).source == (
        '@T.prim_func(s_tir=True)\ndef expected(A: T.Buffer((4,), "int32")):\n    A[0] = 1\n'
    )
    assert "class Expected:" in written(mod, bare=False).source
    assert "class Expected:" in written(mod.with_attr("k", 1)).source


@pytest.mark.parametrize(
    "array",
    [
        np.float32([0.1, np.nan, -np.inf, -0.0]),
        np.array(-np.inf, "float32"),
        np.array(2**40),
        np.array([[2**64 - 1]], "uint64"),
        np.array([True, False]),
        np.array([0.1, 3], ml_dtypes.bfloat16),
        np.array([0.3, 448], ml_dtypes.float8_e4m3fn),
        np.uint32([0xFFC00001]).view("float32"),
        np.zeros((0, 3), "float16"),
    ],
    ids=str,
)
def test_small_constants_are_inline_and_exact(array, written):
    assert not written(returning(array)).files


@pytest.mark.parametrize("dtype", ["int64", "bfloat16"])
def test_large_constants_are_stored(dtype, written):
    golden = written(returning(np.arange(100).astype(dtype)))
    (name,) = golden.files
    assert f'R.const(stored("{name}"), "{dtype}")' in golden.source


@pytest.mark.parametrize("name", ["symbolic", "dynamic"])
def test_a_size_gives_way_to_a_name_of_the_case(name, written):
    assert "n_" in written(module(SOURCES[name]), n=4).source


@pytest.mark.parametrize(
    "value",
    [
        "T.int32(1)",
        "[T.int32(1), 2]",
        'T.index_map(lambda i: [i // 4, i % 4], index_dtype="int32")',
        'tvm.runtime.tensor(np.array([1.5], "float32"))',
        '"é\\n"',
    ],
)
def test_attributes_keep_their_types(value, written):
    assert '"k": ' in written(kernel(f'T.func_attr({{"k": {value}}})', "A[0] = 1")).source


def test_logic_in_a_reducer(written):
    reducer = "T.comm_reducer(lambda a, b: T.Select(T.Or(a > b, a < 0), a, b), [0])"
    assert "T.Or(" in written(kernel(f'T.attr({reducer}, "reduce_scope", 0)', "A[0] = 1")).source


def test_details_that_tvmscript_cannot_write_are_annotated(written):
    threads = kernel('for i in T.thread_binding(T.int64(4), "threadIdx.x"):', "    A[i] = 1")
    assert "goldtest.thread_dtype" in written(s_tir.transform.UnifyThreadBinding()(threads)).source
    pragma = kernel('for i in T.serial(4, annotations={"pragma_x": 1}):', "    A[i] = 1")
    assert "goldtest.variable" in written(s_tir.transform.LowerOpaqueBlock()(pragma)).source


def test_a_nested_sequence_is_kept_apart_from_a_flat_one(written):
    nested = kernel(
        "A[0] = 1", 'with T.attr({"goldtest.nested": 1}):', "    A[1] = 1", "    A[2] = 1"
    )
    assert "goldtest.nested" in written(nested).source
    assert not difference.equal(nested, kernel("A[0] = 1", "A[1] = 1", "A[2] = 1"))


def test_what_cannot_parse_back_gets_a_text_golden_that_holds_any_string(written):
    mod = kernel("i = T.int32()", "A[i] = T.call_extern('int32', \"''''\\\\ é\")")
    written(mod, free_vars=True)
    golden = render(mod, bare=True, stem="case", namespace=default_names())
    assert golden.text and "not the same variable" in golden.reason
    names = {}
    exec(golden.source, names)
    assert names["Expected"] == "\n" + text_form(mod)


@pytest.mark.parametrize(
    ("a", "b"), [(np.float32([1, 2]), np.float32([1, 3])), (np.array(2**40), np.array(2**41))]
)
def test_the_text_form_notices_a_changed_constant(a, b):
    assert text_form(returning(a)) == text_form(returning(a.copy())) != text_form(returning(b))


def test_roundtrip_carries_tensors_but_applies_no_remedy():
    assert roundtrip(module(SOURCES["dense"])) is None
    assert "int32 IntImm" in roundtrip(kernel('T.func_attr({"k": T.int32(1)})', "A[0] = 1")).message
    decorated = s_tir.transform.DecorateDeviceScope()(module(SOURCES["scale"]))
    assert roundtrip(decorated).function == "main"


def test_roundtrip_reports_what_does_not_parse():
    bound = tirx.transform.BindTarget(tvm.target.Target("llvm", host="llvm"))(kernel("A[0] = 1"))
    assert "does not parse" in roundtrip(tirx.transform.MakePackedAPI()(bound)).message


def test_what_cannot_be_printed_is_refused_but_still_compared():
    loop = tirx.For(tirx.Var("i", "int32"), 0, 4, tirx.ForKind.THREAD_BINDING, tirx.Evaluate(0))
    mod = modules.as_module(tirx.PrimFunc([], loop))
    with pytest.raises(Failed, match="TVM cannot print the output"):
        render(mod, bare=True, stem="case", namespace=default_names())
    assert "cannot print" in roundtrip(mod).message
    found = difference.difference(kernel("A[0] = 1"), mod)
    assert found.function == "main" and "cannot print" in found.blocks[-1].text
