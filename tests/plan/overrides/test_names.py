"""Each case's code sees that case's values, whatever ran before it."""

import pytest


def kernel(value, name="before", shape="(4,)", more=""):
    signature = f'def {name}(A: T.Buffer({shape}, "int32")):'
    return f"@T.prim_func(s_tir=True)\n{signature}\n    A[0] = {value}\n{more}"


def nested(text):
    return "".join(f"    {line}\n" for line in text.splitlines())


def seen(value):
    return f"# CHECK: A[0] = {value}{{{{$}}}}\n"


REBINDINGS = {
    "twice": "N = 1\nN = 2",
    "on_a_condition": "N = 1\nif True:\n    N = 2",
    "built_upon": "N += 1",
    "imported": "from _two import N",
    "after_its_reader": "copy = before\nN = 2",
}
TOO_LATE = {
    "by_a_function": "def f():\n    global N\n    N = 2\nf()",
    "by_a_star": "from _two import *",
    "from_its_reader": "N = N + len(before.params)",
}
READERS = {
    "plain": f"N = 1\n{kernel('N')}",
    "derived": f"N = 1\nM = N\n{kernel('M')}",
    "factory": f"N = 1\ndef make():\n{nested(kernel('N', 'f'))}    return f\nbefore = make()\n",
    "local_too": "N = 1\n" + kernel("N", more="    for N in range(2):\n        A[N + 1] = 0\n"),
    "star": f"from _one import *\n{kernel('N')}",
}
HELPERS = {"_one.py": "N = 1\n", "_two.py": "N = 2\n"}


@pytest.mark.parametrize("header", READERS.values(), ids=READERS)
def test_the_header_sees_the_cases_last_value_or_that_is_an_error(run, header):
    text = f"{header}# CASE: kept\n{seen(1)}"
    text += "".join(f"# CASE: {name}\n{seen(2)}{code}\n" for name, code in REBINDINGS.items())
    text += "".join(f"# CASE: {name}\n{seen(1)}{code}\n" for name, code in TOO_LATE.items())
    out = run(text, "-j1", files=HELPERS)
    passing = dict.fromkeys(["kept", *REBINDINGS], "PASS")
    assert out.statuses == {**passing, **dict.fromkeys(TOO_LATE, "ERROR")}, out.text
    # Planning cannot see that a star gives N its first value, so it finds a circle.
    circles = int("*" in header)
    assert out.text.count("reads 'N', and this cannot run before it") == circles
    assert out.text.count("this changes 'N' after the header's line") == len(TOO_LATE) - circles


def test_a_name_in_a_shapes_string_is_the_cases_too(run):
    header = "N = 4\n" + kernel(1, shape='("N",)')
    out = run(f"{header}# CASE: a\n# CHECK: (5,)\nN = 5\n")
    assert out.statuses == {"a": "PASS"}, out.text


def test_a_case_does_not_fix_a_symbolic_size_of_the_header(run):
    header = kernel(1, shape='("n",)')
    out = run(f"{header}# CASE: a\n# CHECK-NOT: (5,)\nn = 5\n")
    assert out.statuses == {"a": "PASS"}, out.text


def test_a_headers_function_may_name_what_the_case_makes_with_it(run):
    header = "def size(again):\n    return M if again else 2\n"
    out = run(f"{header}# CASE: a\n{seen(2)}M = size(False)\n{kernel('M')}")
    assert out.statuses == {"a": "PASS"}, out.text


def test_a_header_that_waits_overwrites_nothing_of_the_case(run):
    out = run(f"K = 1\nM, N = K, 1\n{kernel('N')}# CASE: a\n{seen(2)}N = 2\nK = 3\n")
    assert out.statuses == {"a": "PASS"}, out.text


def factory(value, arguments="", shape="(4,)"):
    return f"def make({arguments}):\n{nested(kernel(value, 'f', shape))}    return f\n"


TWICE = "V = 1\nbefore = make()\nV = 2\nexpected = make()\n"
# In each, plain Python makes an input and a golden that differ.
DIFFERENT = {
    "a_global": (factory("V"), TWICE),
    "a_global_with_a_default": ("V = 0\n" + factory("V"), TWICE),
    "by_an_alias": (factory("V") + "made = [make]\n", TWICE.replace("make", "made[0]")),
    "an_argument": (
        "n = 4\nm = n\n" + factory("n", "n"),
        "v = 1\nbefore = make(v)\nv = 2\nexpected = make(v)\nn = 8\n",
    ),
    "an_import_at_the_end": (
        factory("V"),
        TWICE + "import tvm\nfrom tvm.script import tirx as T\n",
    ),
    "a_rebound_function": (
        "def wrap():\n    return tvm.IRModule({'main': k})\n",
        kernel(1, "k") + "Before = wrap()\nk = k.with_attr('a', 1)\nExpected = wrap()\n",
    ),
    "in_place": (
        "N = 1\nM = N\n" + factory("len(s) + M", "s"),
        "s = [2]\nbefore = make(s)\ns.append(2)\nexpected = make(s)\nN = 2\n",
    ),
    "on_the_last_line": (
        "V = 1\n" + factory("V") + "expected = make()\n",
        "before = make()\nV = 2\n",
    ),
    "around_the_input": (
        "V = 1\n" + factory("V") + "expected = make()\n",
        "V = 8\nbefore = make()\nV = 4\n",
    ),
    "in_the_header": (
        f"N = 4\nV = 1\n{kernel('V', shape='(N,)')}V = 2\n{kernel('V', 'expected', '(N,)')}",
        "N = 8\n",
    ),
    "in_place_in_the_header": (
        f"N = 4\ns = [2]\n{factory('len(s)')}before = make()\ns.append(N)\nexpected = make()\n",
        "N = 8\n",
    ),
}


@pytest.mark.parametrize(("header", "own"), DIFFERENT.values(), ids=DIFFERENT)
def test_code_keeps_its_order(run, header, own):
    out = run(f"# RUN: tirx.RemoveNoOp\n{header}# CASE: a\n{own}")
    assert out.statuses == {"a": "FAIL"}, out.text


def test_a_later_parts_code_keeps_its_order(run):
    first = f"# RUN: tirx.RemoveNoOp\nV = 3\n{factory('V')}before = make()\nexpected = make()\n"
    out = run(f"{first}# -----\n{TWICE}")
    assert out.statuses == {"1": "PASS", "2": "FAIL"}, out.text


@pytest.mark.parametrize(
    "header",
    [
        "s = [2]\ns.append(N)\n" + kernel("s[-1]"),
        "class Cfg:\n    n = 2\nCfg.n = N\n" + kernel("Cfg.n"),
        "s = [2]\ndef grow():\n    s.append(N)\n_ = grow()\n" + kernel("s[-1]"),
        factory("n", "n=N") + "before = make()\n",
        kernel("N") + "def late():\n    return 8\n",
    ],
    ids=["list", "attribute", "helper", "default", "late_helper"],
)
def test_the_header_is_run_whole_with_the_cases_value(run, header):
    value = "late()" if "late" in header else "8"
    out = run(f"N = 4\n{header}# CASE: a\n{seen(4)}# CASE: b\n{seen(8)}N = {value}\n")
    assert out.statuses == {"a": "PASS", "b": "PASS"}, out.text


@pytest.mark.parametrize(
    ("header", "own", "message"),
    [
        (kernel(1, shape='("N",)'), "N = len(before.params)\n", "this cannot run before it"),
        (
            "s = [2]\ns.append(N)\n" + factory("v", "v"),
            "before = make(s[-1])\nN = int('8')\n",
            "this cannot run before it",
        ),
        (
            "s = [2]\n" + kernel("N + len(s)"),
            "s.append(3)\nN = int('8')\n",
            "this cannot run before it",
        ),
        (
            "import os\n" + kernel("N + len(os.environ.get('V', ''))"),
            "os.environ['V'] = '2'\nN = int('8')\n",
            "this cannot run before it",
        ),
        (
            kernel(1, shape='("N",)') + "N = 2\n" + kernel(1, "expected", '("N",)'),
            "N = 3\n",
            "both values of 'N'",
        ),
        (
            f"V = 0\ndef put(v):\n    global V\n    V = v\nput(N)\n{factory('v', 'v')}",
            "before = make(V)\nN = int('8')\n",
            "this cannot run before it",
        ),
        (kernel("len(N)"), "N = [1]\nN.append(2)\n", "this changes 'N' after the header's line"),
        (kernel("N") + "N = 2\n" + kernel("N", "expected"), "N = 3\n", "both values of 'N'"),
        (
            "@T.inline\ndef put(A):\n    A[1] = N\n" + factory("1\n    put(A)"),
            TWICE.replace("V", "N"),
            "this changes 'N' after the header's line",
        ),
    ],
    ids=[
        "circle",
        "half_filled",
        "filled_early",
        "imported",
        "in_strings",
        "set_by_a_helper",
        "half_built",
        "two_values",
        "macro",
    ],
)
def test_code_that_has_no_clear_order_is_an_error(run, header, own, message):
    out = run(f"# RUN: tirx.RemoveNoOp\n# CHECK: A\nN = 1\n{header}# CASE: a\n{own}")
    assert out.statuses == {"a": "ERROR"} and message in out.text, out.text


SCHEDULED = """
@T.prim_func(s_tir=True)
def base(A: T.Buffer((16,), "int32")):
    for i in range(16):
        with T.sblock("b"):
            vi = T.axis.spatial(16, i)
            A[vi] = vi
sch = s_tir.Schedule(base)
"""
SPLIT = "io, ii = sch.split(sch.get_loops('b')[0], [4, 4])\n"
LOOP = "for io in sch.get_loops('b'):\n    sch.parallel(io)\n"
FRESH = "sch = s_tir.Schedule(base)\n"


@pytest.mark.parametrize("work", [SPLIT, LOOP], ids=["split", "loop"])
def test_a_reused_name_drops_none_of_the_headers_work(run, work):
    header = f"# RUN: tirx.RemoveNoOp{SCHEDULED}{work}Before = sch.mod\n"
    out = run(f"{header}# CASE: a\nio, ii = 1, 2\nExpected = s_tir.Schedule(base).mod\n")
    assert out.statuses == {"a": "FAIL"}, out.text


def test_the_header_does_not_work_on_the_cases_object(run):
    header = f"# RUN: tirx.RemoveNoOp{SCHEDULED}{SPLIT}Before = sch.mod\n"
    out = run(f"{header}# CASE: a\n{FRESH}Expected = sch.mod\n")
    assert out.statuses == {"a": "ERROR"} and "works on the case's object" in out.text


def test_each_part_has_its_own_objects(run):
    part = "# CHECK: T.parallel\nBefore = sch.mod\n"
    out = run(f"{SCHEDULED}{LOOP}{part}# -----\n{FRESH}{part}# -----\n{FRESH}{LOOP}{part}")
    assert out.statuses == {"1": "PASS", "2": "FAIL", "3": "PASS"}, out.text


CHANGES = {
    "schedule": f"{FRESH}v = sch\n{SPLIT}",
    "builder": "v = relax.BlockBuilder()\ngv = v.add_func(base, 'f')\n",
    "module": "v = tvm.IRModule({})\nv['f'] = base\n",
    "result": "v = [1, 2]\nlast = v.pop()\n",
    "alias": "v = {'a': [1]}\nt = v['a']\nt.append(2)\n",
    "helper": "v = [1]\nlist.append(v, 2)\n",
    "array": "v = np.ones(2)\nnp.add(v, 1, out=v)\n",
    "object": "class v:\n    n = 1\nv.n = 2\n",
}


def test_a_value_that_the_header_has_taken_does_not_change(run):
    text = f"# CHECK: A{SCHEDULED}taken = v\nbefore = base\n# CASE: read\nv = [1]\nv.count(1)\n"
    out = run(text + "".join(f"# CASE: {name}\n{code}" for name, code in CHANGES.items()))
    assert out.statuses == {"read": "PASS", **dict.fromkeys(CHANGES, "ERROR")}, out.text
    assert out.text.count("this changes 'v' after the header's line") == len(CHANGES)


@pytest.mark.parametrize(
    ("header", "own"),
    [
        (
            f"s = [4]\n{factory('8', 's', 's')}before = k\nexpected = make(s)\n",
            "k = make(s)\n",
        ),
        (
            f"s = [4]\nw = np.ones(s)\nc = w.astype('int32').reshape(s)\n{kernel('int(c[0])')}",
            "w0 = np.zeros(s)\nw0[0] = 8\nw = w0\n",
        ),
        (
            f"N = M = 1\n{factory('v', 'v')}s = [N, M]\nbefore = make(s[1])\n",
            "N = 4\nexpected = make(s[1])\nM = N * 2\n",
        ),
        (
            f"N = V = 1\ndef put(v):\n    global V\n    V = v\nput(N)\n{factory('v', 'v')}",
            "N = int('8')\nbefore = make(V)\n",
        ),
        (
            "class C:\n    def get(self):\n        return 8 or M\n",
            f"M = C().get()\n{kernel('M')}",
        ),
    ],
    ids=["shared_shape", "filled_first", "derived_late", "setter", "method"],
)
def test_independent_code_is_no_circle(run, header, own):
    out = run(f"# RUN: tirx.RemoveNoOp\n{header}# CASE: a\n{seen(8)}{own}")
    assert out.statuses == {"a": "PASS"}, out.text


def test_header_and_case_may_share_a_counter(run):
    header = "count = 0\ndef fresh():\n    global count\n    count += 1\n    return count\n"
    out = run(f"{header}a = fresh()\n# CASE: a\n{seen(3)}b = fresh()\n{kernel('a + b')}")
    assert out.statuses == {"a": "PASS"}, out.text


def test_nothing_replaces_a_param(run):
    out = run(f"# PARAM: N in [2]\n{seen(1)}from _one import *\n{kernel('N')}", files=HELPERS)
    assert out.statuses == {"t[N=2]": "ERROR"}
    assert "t.py:3:1: this replaces the PARAM 'N'" in out.text


@pytest.mark.parametrize("name", ["\u00b5", "\u2113", "\u0938\u0902\u0916\u094d\u092f\u093e"])
def test_names_that_are_not_ascii(run, name):
    text = f"{name} = 1\n{kernel(name)}# CASE: a\n{seen(1)}# CASE: b\n{seen(2)}{name} = 2\n"
    text += f"# CASE: c\n# PARAM: n in [3, 4]\n{seen('[[n]]')}{name} = n\n"
    out = run(text, "-j1")
    assert [*out.statuses.values()] == ["PASS"] * 4, out.text


def test_a_param_is_named_as_python_reads_it(run):
    out = run(f"# PARAM: \u00b5 in [1, 2]\n{seen(1)}" + kernel("\u00b5"), "-j1")
    assert [*out.statuses.values()] == ["PASS", "FAIL"], out.text


RELAX = '@R.function\ndef f(x: R.Tensor((n,), "int32")):\n    return x\n'
MODULE = "@I.ir_module\nclass f:\n" + nested(kernel("n", "g") + kernel(1, "h", "(n,)"))


@pytest.mark.parametrize("future", ["", "from __future__ import annotations\n"], ids=["", "lazy"])
@pytest.mark.parametrize(
    "script", [kernel(1, "f", "(n,)"), RELAX, MODULE], ids=["tir", "relax", "module"]
)
def test_a_param_does_not_hide_a_factorys_argument(run, script, future):
    text = f"{future}def make(n):\n{nested(script)}    return f\n# PARAM: n in [3]\n"
    text += "# CASE: right\n# CHECK-NOT: 3{{,|$}}\n# CHECK: (6,)\nbefore = make(n * 2)\n"
    text += "# CASE: wrong\n# RUN: tirx.RemoveNoOp\nbefore = make(n)\nexpected = make(n * 2)\n"
    out = run(text)
    assert out.statuses == {"right[n=3]": "PASS", "wrong[n=3]": "FAIL"}, out.text


def test_what_a_step_imports_reaches_no_other_case(run):
    text = """
        @R.function
        def before(x: R.Tensor((16, 16), "float16")):
            with R.dataflow():
                y = R.matmul(x, x)
                R.output(y)
            return y
        # CHECK: cublas.matmul
        # CASE: imports
        # RUN: tvm.relax.backend.cuda.cublas.partition_for_cublas
        # CASE: asks
        # RUN: relax.FuseOpsByPattern(relax.backend.get_patterns_with_prefix("cublas"))
        # CASE: asks_in_tvmscript
        @T.prim_func(s_tir=True)
        def before(A: T.Buffer((4,), "int32")):
            T.func_attr({"found": [p.name for p in tvm.relax.backend.get_patterns_with_prefix("c")]})
            A[0] = 1
    """
    out = run(text, "-j1")
    assert out.statuses == {"imports": "PASS", "asks": "FAIL", "asks_in_tvmscript": "FAIL"}


def test_what_a_directive_calls_reaches_no_other_case(run):
    text = '# CASE: a\n# CONFIG: opt_level=np.seterr(all="raise") and 2\n# RUN: tirx.RemoveNoOp\n'
    text += seen(1) + kernel(1)
    text += f"# CASE: b\n{seen(1)}" + kernel("int(np.isinf(np.float32(1) / np.float32(0)))")
    out = run(text, "-j1")
    assert out.statuses == {"a": "PASS", "b": "PASS"}, out.text


def test_a_forbidden_pattern_holds_no_invisible_character(run):
    out = run('# FILECHECK: implicit_not=["A[0]\u00a0= 1"]\n' + kernel(1))
    assert out.statuses == {"t": "ERROR"} and "no-break space" in out.text
