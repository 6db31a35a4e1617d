"""A downstream project's steps, features and targets."""

SUITE = """
    preload = ["_acme"]
    features = ["board", "simulator"]
"""
MODULE = """
    import goldtest
    from tvm import tirx

    goldtest.register_step("acme.Flatten", tirx.transform.UnrollLoop)
    goldtest.register_step("tag", lambda text: lambda mod: mod.with_attr("tag", text))
    goldtest.register_feature("board", lambda: False)
    goldtest.register_feature("simulator", lambda: True)
    goldtest.register_target("acme_cpu", {"kind": "llvm", "opt-level": 1})
"""
SOURCE = """
    @T.prim_func(s_tir=True)
    def before(A: T.Buffer((2,), "int32")):
        for i in T.unroll(2):
            A[i] = 7

    # CASE: steps
    # REQUIRES: simulator
    # RUN: acme.Flatten | tag("checked")
    # CHECK: "tag": "checked"
    # CHECK: A[1] = 7
    # EXEC: acme_cpu
    # REF: A=7

    # CASE: lacking
    # REQUIRES: board
    # CHECK: for

    # CASE: misspelt
    # RUN: acme.Flaten
    # CHECK: for
"""


def test_a_preloaded_module_adds_steps_features_and_targets(run):
    outcome = run(SOURCE, files={"goldtest.toml": SUITE, "_acme.py": MODULE})
    assert outcome.statuses == {
        "steps": "PASS",
        "steps[acme_cpu]": "PASS",
        "lacking": "UNSUPPORTED",
        "misspelt": "ERROR",
    }, outcome.text
    assert "did you mean 'acme.Flatten'?" in outcome["misspelt"].message
    assert "A[1] = 7" in run.command("opt", "t.py::lacking", "-p", "acme.Flatten").stdout


def test_what_one_suite_registers_stays_out_of_another(run):
    run.write({"a/goldtest.toml": SUITE, "a/_acme.py": MODULE, "a/t.py": SOURCE})
    run.write({"b/goldtest.toml": 'features = ["board", "simulator"]', "b/t.py": SOURCE})
    run.write({"c/goldtest.toml": SUITE, "c/t.py": SOURCE})
    outcome = run.again("a/t.py::lacking", "b/t.py::lacking", "c/t.py::lacking", "-j1")
    assert [test["status"] for test in outcome.tests] == ["UNSUPPORTED", "PASS", "ERROR"]
    assert "preloads '_acme'" in outcome.tests[2]["message"]


def test_no_suite_may_call_a_target_interp(run):
    run.write({"a/goldtest.toml": '[targets.interp]\ntarget = "llvm"', "a/t.py": SOURCE})
    module = 'import goldtest\ngoldtest.register_target("interp", "llvm")'
    run.write({"b/goldtest.toml": SUITE, "b/_acme.py": module, "b/t.py": SOURCE})
    refusal = "the target 'interp' is goldtest's interpreter"
    assert f"goldtest.toml:1:10: {refusal}" in run.command("--list", "a").text
    assert refusal in run.again("b/t.py::misspelt", "-j1")["misspelt"].message
