"""The header sees what a case sets at its top. Any other way to change its values is an error.

One command runs all the files of the table, in one worker.
"""

import pytest

# By name: a file's text, its tests' statuses, and what the messages of those that do not pass say.
FILES = {}
DIFFERS = "the output differs from the golden: function"
NO_MATCH = "not found"


def add(name, text, statuses, reason=None):
    assert name not in FILES
    FILES[name] = (text, statuses, reason)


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


# The header sees the case's last value, or that is an error.
for reader, header in READERS.items():
    text = f"{header}# CASE: kept\n{seen(1)}"
    text += "".join(f"# CASE: {name}\n{seen(2)}{code}\n" for name, code in REBINDINGS.items())
    text += "".join(f"# CASE: {name}\n{seen(1)}{code}\n" for name, code in TOO_LATE.items())
    statuses = dict.fromkeys(["kept", *REBINDINGS], "PASS") | dict.fromkeys(TOO_LATE, "ERROR")
    add(f"last_value_{reader}", text, statuses, "'N'")

add(
    "a_name_in_a_shapes_string_is_the_cases_too",
    "N = 4\n" + kernel(1, shape='("N",)') + "# CASE: a\n# CHECK: (5,)\nN = 5\n",
    {"a": "PASS"},
)
add(
    "a_case_does_not_fix_a_symbolic_size_of_the_header",
    kernel(1, shape='("n",)') + "# CASE: a\n# CHECK-NOT: (5,)\nn = 5\n",
    {"a": "PASS"},
)
add(
    "a_cases_own_input_sees_its_size_in_a_string",
    f"{kernel(1)}expected = tirx.transform.RemoveNoOp()(tvm.IRModule({{'main': before}}))['main']\n"
    "# CASE: a\n# RUN: tirx.RemoveNoOp\n# CHECK: (5,)\nn = 5\n" + kernel(1, shape='("n",)'),
    {"a": "PASS"},
)
add(
    "a_headers_function_may_name_what_the_case_makes_with_it",
    "def size(again):\n    return M if again else 2\n"
    f"# CASE: a\n{seen(2)}M = size(False)\n{kernel('M')}",
    {"a": "PASS"},
)
add(
    "a_header_that_waits_overwrites_nothing_of_the_case",
    f"K = 1\nM, N = K, 1\n{kernel('N')}# CASE: a\n{seen(2)}N = 2\nK = 3\n",
    {"a": "PASS"},
)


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
        "n = 8\nv = 1\nbefore = make(v)\nv = 2\nexpected = make(v)\n",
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
        "N = 2\ns = [2]\nbefore = make(s)\ns.append(2)\nexpected = make(s)\n",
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
for name, (header, own) in DIFFERENT.items():
    text = f"# RUN: tirx.RemoveNoOp\n{header}# CASE: a\n{own}"
    add(f"code_keeps_its_order_{name}", text, {"a": "FAIL"}, DIFFERS)

add(
    "a_later_parts_code_keeps_its_order",
    f"# RUN: tirx.RemoveNoOp\nV = 3\n{factory('V')}before = make()\nexpected = make()\n"
    f"# -----\n{TWICE}",
    {"1": "PASS", "2": "FAIL"},
    DIFFERS,
)

# The header is run whole with the case's value.
WHOLE = {
    "list": "s = [2]\ns.append(N)\n" + kernel("s[-1]"),
    "attribute": "class Cfg:\n    n = 2\nCfg.n = N\n" + kernel("Cfg.n"),
    "helper": "s = [2]\ndef grow():\n    s.append(N)\n_ = grow()\n" + kernel("s[-1]"),
    "default": factory("n", "n=N") + "before = make()\n",
}
for name, header in WHOLE.items():
    text = f"N = 4\n{header}# CASE: a\n{seen(4)}# CASE: b\n{seen(8)}N = 8\n"
    add(f"whole_header_{name}", text, {"a": "PASS", "b": "PASS"})

LATE = "to its final value at the top of the case"
REFUSED = {
    "below_the_input": (factory("N") + "expected = make()\n", "before = make()\nN = 2\n", LATE),
    "around_the_input": (
        factory("N") + "expected = make()\n",
        "N = 8\nbefore = make()\nN = 4\n",
        LATE,
    ),
    "below_an_action": ("s = [2]\n" + kernel("N + len(s)"), "s.append(3)\nN = 8\n", LATE),
    "with_no_default": (kernel("M"), "print()\nM = 8\n", LATE),
    "a_late_import": (kernel("floor(2.5)"), "print()\nfrom math import floor\n", LATE),
    "a_late_builtin": (
        "class C:\n    n = abs(2)\n    def f(self): pass\n" + kernel("C.n"),
        "print()\ndef abs(x): return 8\n",
        LATE,
    ),
    "circle": (kernel(1, shape='("N",)'), "N = len(before.params)\n", "without 'before'"),
    "late_helper": (kernel("N") + "def late():\n    return 8\n", "N = late()\n", "without 'late'"),
    "half_filled": ("s = [2]\ns.append(N)\n" + kernel(1), "N = len(s)\n", "without 's'"),
    "in_strings": (
        kernel(1, shape='("N",)') + "N = 2\n" + kernel(1, "expected", '("N",)'),
        "N = 3\n",
        "both values of 'N'",
    ),
    "set_by_a_helper": (
        f"V = 0\ndef put(v):\n    global V\n    V = v\nput(N)\n{kernel(1)}",
        "N = V + 1\n",
        "without 'V'",
    ),
    "half_built": (
        kernel("len(N)"),
        "N = [1]\nN.append(2)\n",
        "this changes 'N' after the header's line",
    ),
    "two_values": (
        kernel("N") + "N = 2\n" + kernel("N", "expected"),
        "N = 3\n",
        "both values of 'N'",
    ),
    "macro": (
        "@T.inline\ndef put(A):\n    A[1] = N\n" + factory("1\n    put(A)"),
        TWICE.replace("V", "N"),
        "this changes 'N' after the header's line",
    ),
}
for name, (header, own, message) in REFUSED.items():
    text = f"# RUN: tirx.RemoveNoOp\n# CHECK: A\nN = 1\n{header}# CASE: a\n{own}"
    add(f"refused_{name}", text, {"a": "ERROR"}, message)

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


for name, work in {"split": SPLIT, "loop": LOOP}.items():
    add(
        f"a_reused_name_drops_none_of_the_headers_work_{name}",
        f"# RUN: tirx.RemoveNoOp{SCHEDULED}{work}Before = sch.mod\n"
        "# CASE: a\nio, ii = 1, 2\nExpected = s_tir.Schedule(base).mod\n",
        {"a": "FAIL"},
        DIFFERS,
    )

add(
    "the_header_does_not_work_on_the_cases_object",
    f"# RUN: tirx.RemoveNoOp{SCHEDULED}{SPLIT}Before = sch.mod\n"
    f"# CASE: a\n{FRESH}Expected = sch.mod\n",
    {"a": "ERROR"},
    "works on the case's object",
)

PART = "# CHECK: T.parallel\nBefore = sch.mod\n"
add(
    "each_part_has_its_own_objects",
    f"{SCHEDULED}{LOOP}{PART}# -----\n{FRESH}{PART}# -----\n{FRESH}{LOOP}{PART}",
    {"1": "PASS", "2": "FAIL", "3": "PASS"},
    NO_MATCH,
)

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
add(
    "a_value_that_the_header_has_taken_does_not_change",
    f"# CHECK: A{SCHEDULED}taken = v\nbefore = base\n# CASE: read\nv = [1]\nv.count(1)\n"
    + "".join(f"# CASE: {name}\n{code}" for name, code in CHANGES.items()),
    {"read": "PASS", **dict.fromkeys(CHANGES, "ERROR")},
    "this changes 'v' after the header's line",
)

ACCEPTED = {
    "from_the_headers_list": (f"s = [4, 8]\nN = 1\n{kernel('N + s[0] - 4')}", "N = s[1]\n"),
    "from_the_headers_helper": (f"def f():\n    return 8\nN = 1\n{kernel('N')}", "N = f()\n"),
    "an_array": (
        f"w = np.ones(4)\nc = w.astype('int32')\n{kernel('int(c[0])')}",
        "w = np.full(4, 8)\n",
    ),
    "the_input_of_a_computed_golden": (
        f"{kernel(1)}expected = before.with_attr('s_tir', before.attrs['s_tir'])\n",
        f"print()\nM = 8\n{kernel('M')}",
    ),
    "an_import_again": (f"import math\n{kernel('math.ceil(7.5)')}", "print()\nimport math\n"),
    "read_by_a_pass": (
        "@tvm.transform.module_pass(opt_level=0)\ndef p(mod, _):\n"
        "    return tvm.IRModule({'main': new})\n",
        f"# RUN: p\n{kernel(1)}{kernel(8, 'new')}",
    ),
    "random_numbers_keep_their_order": (
        f"np.random.seed(0)\nN = 1\nw = np.random.randint(99) + N\n{kernel('w')}",
        "other = np.random.randint(99)\nN = -36\n",
    ),
    "setter": (
        f"N = V = 1\ndef put(v):\n    global V\n    V = v\nput(N)\n{factory('v', 'v')}",
        "N = int('8')\nbefore = make(V)\n",
    ),
    "method": (
        "class C:\n    def get(self):\n        return 8 or M\n",
        f"M = C().get()\n{kernel('M')}",
    ),
}
for name, (header, own) in ACCEPTED.items():
    text = f"# RUN: tirx.RemoveNoOp\n{header}# CASE: a\n{seen(8)}{own}"
    add(f"accepted_{name}", text, {"a": "PASS"})

add(
    "header_and_case_may_share_a_counter",
    "count = 0\ndef fresh():\n    global count\n    count += 1\n    return count\n"
    f"a = fresh()\n# CASE: a\n{seen(3)}b = fresh()\n{kernel('a + b')}",
    {"a": "PASS"},
)
add(
    "param",
    f"# PARAM: N in [2]\n{seen(1)}from _one import *\n{kernel('N')}",
    {"param[N=2]": "ERROR"},
    "param.py:3:1: this replaces the PARAM 'N'",
)

for number, name in enumerate(["\u00b5", "\u2113", "\u0938\u0902\u0916\u094d\u092f\u093e"]):
    text = f"{name} = 1\n{kernel(name)}# CASE: a\n{seen(1)}# CASE: b\n{seen(2)}{name} = 2\n"
    text += f"# CASE: c\n# PARAM: n in [3, 4]\n{seen('[[n]]')}{name} = n\n"
    add(f"not_ascii_{number}", text, dict.fromkeys(["a", "b", "c[n=3]", "c[n=4]"], "PASS"))

# Python reads the micro sign as a mu.
add(
    "mu",
    f"# PARAM: \u00b5 in [1, 2]\n{seen(1)}" + kernel("\u00b5"),
    {"mu[\u03bc=1]": "PASS", "mu[\u03bc=2]": "FAIL"},
    NO_MATCH,
)

RELAX = '@R.function\ndef f(x: R.Tensor((n,), "int32")):\n    return x\n'
MODULE = "@I.ir_module\nclass f:\n" + nested(kernel("n", "g") + kernel(1, "h", "(n,)"))
for kind, script in {"tir": kernel(1, "f", "(n,)"), "relax": RELAX, "module": MODULE}.items():
    for timing, future in {"eager": "", "lazy": "from __future__ import annotations\n"}.items():
        text = f"{future}def make(n):\n{nested(script)}    return f\n# PARAM: n in [3]\n"
        text += "# CASE: right\n# CHECK-NOT: 3{{,|$}}\n# CHECK: (6,)\nbefore = make(n * 2)\n"
        text += "# CASE: wrong\n# RUN: tirx.RemoveNoOp\nbefore = make(n)\nexpected = make(n * 2)\n"
        statuses = {"right[n=3]": "PASS", "wrong[n=3]": "FAIL"}
        add(f"a_param_does_not_hide_an_argument_{kind}_{timing}", text, statuses, DIFFERS)

add(
    "what_a_step_imports_reaches_no_other_case",
    """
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
    """,
    {"imports": "PASS", "asks": "FAIL", "asks_in_tvmscript": "FAIL"},
    NO_MATCH,
)
add(
    "what_a_directive_calls_reaches_no_other_case",
    '# CASE: a\n# CONFIG: opt_level=np.seterr(all="raise") and 2\n# RUN: tirx.RemoveNoOp\n'
    + seen(1)
    + kernel(1)
    + f"# CASE: b\n{seen(1)}"
    + kernel("int(np.isinf(np.float32(1) / np.float32(0)))"),
    {"a": "PASS", "b": "PASS"},
)
add(
    "invisible",
    '# FILECHECK: implicit_not=["A[0]\u00a0= 1"]\n' + kernel(1),
    {"invisible": "ERROR"},
    "no-break space",
)


@pytest.fixture(scope="module")
def outcome(run_module):
    run_module.write({f"{name}.py": text for name, (text, _, _) in FILES.items()} | HELPERS)
    return run_module.again(".", "-j1")


@pytest.mark.parametrize("name", FILES)
def test_verdicts(outcome, name):
    _, statuses, reason = FILES[name]
    out = outcome.of_file(f"{name}.py")
    assert out.statuses == statuses, out.text
    for test in out.tests:
        if test["status"] != "PASS":
            assert reason in test["message"]


@pytest.mark.parametrize("reader", READERS)
def test_a_value_that_comes_too_late_is_explained(outcome, reader):
    text = outcome.of_file(f"last_value_{reader}.py").text
    assert text.count("set 'N' first in the case, and without 'before'") == 1
    assert text.count(f"set 'N' {LATE}") == len(TOO_LATE) - 1
