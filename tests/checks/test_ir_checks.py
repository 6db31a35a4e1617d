"""Each check passes where it should, and fails for the right reason.

A `#> STATUS text` line gives the verdict of its case, and a text that the message must hold.
"""

import re

import pytest

GOLDEN = r'''
# RUN: tirx.RemoveNoOp

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in range(4):
        T.evaluate(0)
    A[0] = 1

# CASE: golden_under_other_names
#> PASS
# EXPECT:
@T.prim_func(s_tir=True)
def after(Z: T.Buffer((4,), "int32")):
    Z[0] = 1

# CASE: golden_differs
#> FAIL expected has 2, actual has 1
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    A[0] = 2

# CASE: golden_does_not_parse
#> ERROR --update-goldens
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    A[0] = T.gone(1)

# CASE: a_written_symbol_is_compared
#> FAIL global_symbol
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    T.func_attr({"global_symbol": "other"})
    A[0] = 1

# CASE: a_step_adds_a_function
#> FAIL copy
# RUN: add_function
Expected = before
def add_function(mod):
    return tvm.IRModule({"main": mod["main"], "copy": tirx.PrimFunc([], tirx.Evaluate(0))})

# CASE: one_function
#> PASS
# RUN: add_function
# EXPECT: unchanged, func=main
def add_function(mod):
    return tvm.IRModule({"main": mod["main"], "copy": tirx.PrimFunc([], tirx.Evaluate(0))})

# CASE: no_such_function
#> ERROR did you mean 'main'?
# EXPECT: unchanged, func=mian

# CASE: not_unchanged
#> FAIL differs from the input
# EXPECT: unchanged

# CASE: golden_after_steps
#> PASS
# EXPECT: after=(tirx.StmtSimplify | tirx.RemoveNoOp)
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    if A[1] < A[1]:
        A[2] = 5
    A[0] = 1

# CASE: golden_after_the_same_steps
#> ERROR compared with itself
# EXPECT: after=tirx.RemoveNoOp
Expected = before

# CASE: text
#> PASS
# EXPECT: text
Expected = r"""
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((4,), "int32")):
        A[0] = 1
"""

# CASE: text_differs
#> FAIL +        A[0] = 1
# EXPECT: text
Expected = "@I.ir_module"

# CASE: patterns
#> PASS
# PARAM: n in [1]
# CHECK-LABEL: def main
# CHECK-NEXT: A[0] = [[n]]
# CHECK-NOT: for

# CASE: pattern_missing
#> FAIL A[0] = 2
# CHECK: A[0] = 2

# CASE: no_import_comments
#> FAIL from tvm
# CHECK: from tvm

# CASE: full_lines
#> FAIL A[0] =
# FILECHECK: match_full_lines
# CHECK: A[0] =

# CASE: implicit_not
#> FAIL T.Buffer
# FILECHECK: implicit_not=["T.Buffer"]
# CHECK: A[0]

# CASE: implicit_not_alone
#> FAIL T.Buffer
# FILECHECK: implicit_not=["T.Buffer"]

# CASE: one_failure_hides_no_other
#> FAIL nowhere
# EXPECT: unchanged
# CHECK: nowhere

# CASE: raises
#> PASS
# RUN: refuse
# RAISES: ValueError: not {{[a-z]+}}
def refuse(mod):
    raise ValueError("not today")

# CASE: raises_something_else
#> FAIL does not match
# RUN: schedule(lambda sch: sch.get_sblock("missing"))
# RAISES: T.Buffer

# CASE: raises_nothing
#> FAIL raised nothing
# RAISES: {{.*}}

# CASE: a_misspelt_name_is_no_raise
#> ERROR NameError
# RUN: schedule(lambda sch: shc.get_sblock("missing"))
# RAISES: {{.*}}

# CASE: a_misspelt_method_is_no_raise
#> ERROR did you mean 'get_loops'?
# RUN: schedule(lambda sch: sch.get_lops("x"))
# RAISES: {{.*}}

# CASE: a_wrong_call_is_no_raise
#> ERROR TypeError
# RUN: schedule(lambda sch: sch.split())
# RAISES: {{.*}}

# CASE: a_wrong_argument_is_no_raise
#> ERROR bogus
# RUN: tirx.RemoveNoOp(bogus=1)
# RAISES: {{.*}}

# CASE: a_misspelt_name_in_a_pass_is_no_raise
#> ERROR nowhere
# RUN: mine
# RAISES: {{.*}}
@tvm.transform.module_pass(opt_level=0)
def mine(mod, context):
    return nowhere

# CASE: a_pass_may_raise_on_purpose
#> PASS
# RUN: mine
# RAISES: refused
@tvm.transform.module_pass(opt_level=0)
def mine(mod, context):
    if mod: raise RuntimeError("refused")

# CASE: a_pass_with_too_few_parameters_is_no_raise
#> ERROR positional argument
# RUN: mine
# RAISES: {{.*}}
@tirx.transform.prim_func_pass(opt_level=0)
def mine(function):
    return function

# CASE: a_misspelt_function_is_no_raise
#> ERROR mian
# RUN: pick
# RAISES: {{.*}}
def pick(mod):
    return mod["mian"]

# CASE: own_sequential_obeys_opt_level
#> PASS skips tirx.RemoveNoOp
# RUN: mine
# CONFIG: opt_level=1
# EXPECT: unchanged
inner = tvm.transform.Sequential([tirx.transform.RemoveNoOp()], opt_level=3, name="tirx.RemoveNoOp")
mine = tvm.transform.Sequential([inner])

# CASE: a_computed_symbol_is_compared
#> FAIL global_symbol
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    T.func_attr(dict(global_symbol="wr" + "ong"))
    A[0] = 1

# CASE: xfail_hides_no_broken_golden
#> ERROR gone
# XFAIL: *
# RUN: schedule(lambda sch: sch.get_sblock("missing"))
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    A[0] = T.gone(1)

# CASE: golden_after_the_same_steps_respelt
#> ERROR compared with itself
# EXPECT: after=(RemoveNoOp())
Expected = before

# CASE: own_check_explains_itself
#> ERROR True or False
# VERIFY: chatty
def chatty(given, made):
    return False, "why"

# CASE: a_broken_registration_is_no_skip
#> ERROR register_global_fnuc
# REQUIRES: func=my.probe
# CHECK: A
tvm.register_global_fnuc("my.probe", print)

# CASE: imports_a_part_of_tvm
#> PASS
# CHECK: A
import tvm.relax.backend.cuda.cublas

# CASE: does_not_see_that_import
#> PASS
# FILECHECK: implicit_not=["def" if relax.backend.get_patterns_with_prefix("cublas") else "zzz"]

# CASE: exit_is_no_pass
#> ERROR SystemExit
# RUN: leave
# CHECK: A
def leave(mod):
    raise SystemExit(0)

# CASE: properties
#> PASS
# VERIFY: well_formed, idempotent, deterministic, roundtrip, smaller
def smaller(given, made):
    return len(made.script()) < len(given.script())

# CASE: not_idempotent
#> FAIL not idempotent
# RUN: count
# VERIFY: idempotent
def count(mod):
    return mod.with_attr("runs", int(mod.attrs.get("runs", 0)) + 1)

# CASE: not_deterministic
#> FAIL not deterministic
# RUN: stamp
# VERIFY: deterministic
ticks = iter(range(100))
def stamp(mod):
    return mod.with_attr("tick", next(ticks))

# CASE: own_check_says_no
#> FAIL returned
# VERIFY: never
def never(given, made):
    return np.bool_(False)

# CASE: own_check_asserts
#> FAIL too big
# VERIFY: small
def small(given, made):
    assert False, "too big"

# CASE: own_check_never_runs
#> ERROR before its body had run
# VERIFY: lazy
def lazy(given, made):
    yield False

# CASE: trace_without_a_schedule
#> ERROR no step is a schedule
# VERIFY: trace

# CASE: step_mutates
#> FAIL changed the module that it was given
# RUN: mutate
# EXPECT: unchanged
def mutate(mod):
    mod["main"] = mod["main"].with_attr("seen", True)
    return mod

# CASE: allowed_mutation_is_still_a_change
#> FAIL seen
# RUN: mutate
# ALLOW: mutation
# EXPECT: unchanged
def mutate(mod):
    mod["main"] = mod["main"].with_attr("seen", True)
    return mod

# CASE: mutation_of_relax_that_has_no_types_yet
#> PASS
# RUN: relax.Normalize
# ALLOW: ill_formed, mutation
# CHECK: = R.exp(x)
x = relax.Var("x", relax.TensorType((2,), "float32"))
before = relax.Function([x], relax.op.add(relax.op.exp(x), x), x.ty)

# CASE: step_breaks_the_module
#> FAIL not well-formed
# RUN: free | tirx.RemoveNoOp
# CHECK: def main
def free(mod):
    return mod["main"].with_body(tirx.Evaluate(tirx.Var("loose", "int32")))

# CASE: allowed_to_break_it
#> PASS
# RUN: free
# ALLOW: ill_formed
# CHECK: loose
def free(mod):
    return mod["main"].with_body(tirx.Evaluate(tirx.Var("loose", "int32")))

# CASE: well_formed_despite_the_allowance
#> FAIL not well-formed
# RUN: free
# ALLOW: ill_formed
# VERIFY: well_formed
def free(mod):
    return mod["main"].with_body(tirx.Evaluate(tirx.Var("loose", "int32")))

# CASE: ill_formed_input
#> ERROR ALLOW
# CHECK: def main
before = tirx.PrimFunc([], tirx.Evaluate(tirx.Var("loose", "int32")))

# CASE: free_variables_are_mapped
#> PASS
# RUN: tirx.UnrollLoop
# ALLOW: free_vars
before = tirx.PrimFunc([], tirx.Evaluate(tirx.Var("a", "int32")))
expected = tirx.PrimFunc([], tirx.Evaluate(tirx.Var("b", "int32")))

# CASE: step_returns_nothing
#> ERROR schedule(fn)
# RUN: forget
# CHECK: A
def forget(mod):
    pass

# CASE: input_is_no_ir
#> ERROR not a module
# CHECK: A
Before = 3

# CASE: nested_first
#> PASS
# CHECK: A[0] = 10
def before():
    @I.ir_module
    class Module:
        @T.prim_func(s_tir=True)
        def main(A: T.Buffer((4,), "int32")):
            A[0] = 10
    return Module

# CASE: nested_second_is_not_the_first
#> FAIL A[0] = 20
# CHECK: A[0] = 10
def before():
    @I.ir_module
    class Module:
        @T.prim_func(s_tir=True)
        def main(A: T.Buffer((4,), "int32")):
            A[0] = 20
    return Module

# CASE: old_import
#> ERROR `tir` is now `tirx`
# CHECK: A
from tvm.script import tir as T

# CASE: old_block
#> ERROR T.sblock
# CHECK: A
@T.prim_func
def before(A: T.Buffer((4,), "int32")):
    with T.block("b"):
        A[0] = 1

# CASE: config_reaches_the_step
#> PASS
# RUN: tirx.UnrollLoop
# CONFIG: tirx.UnrollLoop={"auto_max_step": 8, "explicit_unroll": False}
# CHECK: T.unroll(4)

# CASE: misspelt_config_field
#> ERROR auto_max_step
# CONFIG: tirx.UnrollLoop={"auto_max_stp": 8}
# CHECK: A

# CASE: wrong_config_value
#> ERROR tirx.disable_assert
# CONFIG: tirx.disable_assert="yes"
# CHECK: A

# CASE: disabled_step
#> PASS
# CONFIG: disabled_pass=["RemoveNoOp"]
# EXPECT: unchanged

# CASE: instrument
#> PASS
# CONFIG: instruments=[Spy()]
# VERIFY: saw_it
seen = []
@tvm.ir.instrument.pass_instrument
class Spy:
    def run_after_pass(self, mod, info):
        seen.append(info.name)
def saw_it(given, made):
    return seen == ["tirx.RemoveNoOp"]

# CASE: current_target
#> PASS
# TARGET: cuda(arch="sm_80")
# RUN: bind
# CHECK: sm_80
def bind():
    return tirx.transform.BindTarget(Target.current())

# CASE: unknown_target_attribute
#> ERROR arhc
# TARGET: cuda(arhc="sm_80")
# CHECK: A

# CASE: unknown_tag
#> ERROR nvidia/nvidia-a100
# TARGET: "nvidia/nvidia-a1000x"
# CHECK: A

# CASE: dotted_path
#> PASS
# RUN: tvm.tirx.transform.RemoveNoOp | helper.mark
# CHECK: "marked"

# CASE: ambiguous_pipeline
#> ERROR relax.default
# RUN: pipeline("default")
# CHECK: A

# CASE: tir_pipeline
#> PASS
# RUN: pipeline("tirx.default")
# CHECK: calling_conv

# CASE: specialized
#> PASS
# RUN: specialize(n=3, k=2)
# CHECK: def main(A: T.Buffer((6,), "int32"))
# CHECK: range(3)
# CHECK: A[i] = 2
@T.prim_func(s_tir=True)
def before(k: T.int32, a: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n * 2,), "int32")
    for i in range(n):
        A[i] = k

# CASE: specialized_relax
#> PASS
# RUN: specialize(n=3)
# CHECK: R.Tensor((3,)
@R.function
def before(x: R.Tensor(("n",), "float32")):
    return x

# CASE: specialized_nothing
#> ERROR no scalar parameter or symbolic size is named 'q'
# RUN: specialize(q=3)
# CHECK: A

# CASE: named_step_ignores_opt_level
#> PASS
# RUN: relax.CanonicalizeBindings
# CONFIG: opt_level=0
# CHECK-NOT: alias
@R.function
def before(x: R.Tensor((2,), "float32")):
    alias = x
    y = R.add(alias, alias)
    return y

# CASE: disabled_by_its_step_name
#> PASS
# RUN: pipeline("zero")
# CONFIG: disabled_pass=["relax.LegalizeOps"]
# CHECK: R.add
@R.function
def before(x: R.Tensor((2,), "float32")):
    y = R.add(x, x)
    return y

# CASE: trace_replays
#> PASS
# RUN: schedule(lambda sch: sch.split(sch.get_loops(sch.get_sblock("b"))[0], [None, 2]))
# VERIFY: trace
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in range(4):
        with T.sblock("b"):
            v = T.axis.spatial(4, i)
            A[v] = 1

# CASE: trace_misses_a_change
#> FAIL does not replay
# RUN: schedule(untraced)
# VERIFY: trace
def untraced(sch):
    sch.unroll(sch.get_loops(sch.get_sblock("b"))[0])
    sch.trace.pop()

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in range(4):
        with T.sblock("b"):
            v = T.axis.spatial(4, i)
            A[v] = 1

# CASE: expected_failure
#> XFAIL known
# XFAIL: tvm>=0.26 && !env=NO_SUCH_VARIABLE, reason="known", match="while"
# CHECK: while

# CASE: another_failure_than_expected
#> FAIL in another way
# XFAIL: *, match="segfault"
# CHECK: while

# CASE: match_is_not_found_in_the_source
#> FAIL in another way
# XFAIL: *, match="a remark"
# RUN: refuse
# CHECK: A
def refuse(mod):
    raise ValueError("no")  # a remark

# CASE: unexpected_pass
#> XPASS expected to fail
# XFAIL: *
# CHECK: A

# CASE: xfail_elsewhere
#> FAIL while
# XFAIL: tvm<0.26 || target=c || exec
# CHECK: while

# CASE: xfail_hides_no_mistake
#> ERROR unknown pass
# XFAIL: *
# RUN: tirx.NoSuchPass
# CHECK: A

# CASE: unsupported_code_is_not_run
#> UNSUPPORTED no_such_module
# REQUIRES: module=no_such_module
# CHECK: while
import no_such_module

# CASE: supported
#> FAIL while
# REQUIRES: llvm, llvm>=15 && module=numpy && func=tirx.transform.RemoveNoOp && on && python>=3.10
# UNSUPPORTED: off || tvm<0.26 || func=no.such.function
# CHECK: while

# CASE: behind_a_switch
#> UNSUPPORTED set NO_SUCH_VARIABLE=1
# REQUIRES: slow
# CHECK: while

# CASE: unsupported_here
#> UNSUPPORTED UNSUPPORTED: on
# UNSUPPORTED: on
# CHECK: while

# CASE: wrong_timeout
#> ERROR positive number
# TIMEOUT: -1
# CHECK: A
'''

NO_RUN = """
# CASE: parser_error_on_its_line
#> PASS
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    # RAISES@+1: Undefined variable: C
    A[0] = C[0]

# CASE: parser_error_on_another_line
#> FAIL not on line
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    # RAISES@+1: Undefined variable: C
    A[0] = 1
    A[1] = C[0]

# CASE: pattern_is_not_found_in_the_quoted_source
#> FAIL does not match
# RAISES: marker
@T.prim_func(s_tir=True)
def before(marker: T.Buffer((4,), "int32")):
    marker[0] = C[0]

# CASE: parser_accepts_it
#> FAIL parses without an error
# RAISES: {{.*}}
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    A[0] = 1

# CASE: a_helpers_error_is_not_the_inputs
#> ERROR ZeroDivisionError
# RAISES: {{.*}}
n = 1 // 0
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    A[0] = n

# CASE: a_misspelt_decorator_is_no_parser_error
#> ERROR s_tri
# RAISES: {{.*}}
@T.prim_func(s_tri=True)
def before(A: T.Buffer((4,), "int32")):
    A[0] = 1

# CASE: golden_is_the_input
#> ERROR compared with itself
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    A[0] = 1
expected = before

# CASE: golden_is_the_called_input
#> ERROR compared with itself
def before():
    return tirx.PrimFunc([], tirx.Evaluate(0))
expected = before
"""

FILES = {
    "no_run.py": NO_RUN,
    "helper.py": "def mark(mod):\n    return mod.with_attr('marked', True)\n",
    "goldtest.toml": '[features]\non = true\noff = false\nslow = {env = "NO_SUCH_VARIABLE"}',
}
VERDICTS = re.findall(r"# CASE: (\w+)\n#> (\w+) ?(.*)", GOLDEN + NO_RUN)


@pytest.fixture(scope="module")
def outcome(run_module):
    return run_module(GOLDEN, "no_run.py", files=FILES)


@pytest.mark.parametrize(("case", "status", "text"), VERDICTS, ids=[v[0] for v in VERDICTS])
def test_verdict(outcome, case, status, text):
    (test,) = (test for test in outcome.tests if test["case"] == case)
    assert test["status"] == status, test["message"]
    assert text in test["message"]


def test_every_case_has_a_verdict(outcome):
    assert len(outcome.tests) == len(VERDICTS)
    assert outcome.code == 1


def test_a_failure_says_where_and_how_to_go_on(outcome):
    message = outcome["golden_differs"].message
    line = GOLDEN.split("\n").index("# CASE: golden_differs") + 3
    assert message.startswith(f"t.py:{line}:1: ")
    assert "-    A[0] = 2\n" in message
    assert message.endswith("update: goldtest t.py::golden_differs --update-goldens")
    assert "--update-goldens" not in outcome["a_step_adds_a_function"].message
    assert outcome["step_breaks_the_module"].step == "free"


def test_verdicts_do_not_depend_on_the_number_of_workers(outcome, run_module):
    assert run_module.again("no_run.py", "t.py", "-j1").statuses == outcome.statuses


def test_require_turns_a_skip_into_a_failure(outcome, run_module):
    cases = ("t.py::behind_a_switch", "t.py::unsupported_code_is_not_run")
    out = run_module.again(*cases, "--require", "slow")
    assert out.statuses == {"behind_a_switch": "FAIL", "unsupported_code_is_not_run": "UNSUPPORTED"}
