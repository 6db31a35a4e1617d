"""`EMIT: ..., auto=True`: the updater writes the check lines, and they bite."""

import re

import pytest

from goldtest import filecheck
from goldtest.checks.auto_lines import check_lines
from goldtest.failure import Span
from goldtest.tvmapi.runtime.listing_parts import functions

GPU = """
@T.prim_func(s_tir=True)
def before(A: T.Buffer((64,), "float32"), B: T.Buffer((64,), "float32")):
    for i in T.thread_binding(16, "threadIdx.x"):
        for j in T.vectorized(4):
            B[i * 4 + j] = A[i * 4 + j] * T.float32(FACTOR) + B[i * 4 + j]
"""
CPU = GPU.replace('T.thread_binding(16, "threadIdx.x")', "range(16)").replace(
    "T.vectorized", "range"
)
FORMS = {
    "cuda": 'cuda(arch="sm_80")',
    "opencl": "opencl",
    "metal": "metal",
    "webgpu": "webgpu",
    "c": "c",
    "ll": "llvm, form=ll",
    "asm": "llvm, form=asm",
    "arm": 'llvm(mtriple="aarch64-linux-gnu"), form=asm',
    "passes": "llvm, form=passes",
    "ptx": 'cuda(arch="sm_80"), form=ptx',
}
SOURCE = "FACTOR = 3\n" + "".join(
    f"# CASE: {name}\n# EMIT: {form}, prefix=CODE, auto=True{CPU if form.startswith(('llvm', 'c')) and 'cuda' not in form else GPU}"
    for name, form in FORMS.items()
)
SOURCE += f"# CASE: by_hand\n# EMIT: c\n# C: 3.000000e+00f{CPU}"
SOURCE += f"# CASE: rows\n# PARAM: FACTOR in [1, 2]\n# EMIT: c, auto=True{CPU}"


@pytest.fixture(scope="module")
def written(run_module):
    return run_module(SOURCE, "--update-goldens")


def test_lines_are_written_for_every_form(written):
    text = (written.folder / "t.py").read_text()
    for name in FORMS:
        assert written[f"{name}[CODE]"].status == "PASS" or name == "ptx", written.text
    assert '# CODE-LABEL: extern "C" __global__ void __launch_bounds__(16) main_kernel(' in text
    assert "#include" not in text and "target triple" not in text and "[[V1:" in text
    assert "disagree" in written["rows[FACTOR=1-C]"].message


def test_they_hold_bite_and_are_rewritten(written, run):
    text = (written.folder / "t.py").read_text().partition("# CASE: rows")[0]
    out = run(text + "# CASE: missing\n# EMIT: c, auto=True" + CPU)
    assert out["missing[C]"].status == "ERROR" and "--update-goldens" in out["missing[C]"].message
    assert [
        name for name, status in out.statuses.items() if status not in ("PASS", "UNSUPPORTED")
    ] == ["missing[C]"]

    out = run(text.replace("FACTOR = 3", "FACTOR = 5"), "--update-goldens")
    updated = set(re.findall(r"updated the CODE lines of (\w+)", out.stdout))
    assert updated >= {"cuda", "opencl", "metal", "webgpu", "c", "ll", "asm", "arm"}, out.text
    assert out["by_hand[C]"].status == "FAIL"
    again = (run.folder / "t.py").read_text()
    assert "# C: 3.000000e+00f" in again and again.count("-LABEL:") == text.count("-LABEL:")


KERNEL = """#include <x>
__kernel void main_kernel(__global float* A_1) {
  float v_1 = A_1[0];
  float v_2 = A_1[B[v_1]];
  A_1[0] = v_1 - v_2;
}
"""


def holds(text):
    comments = check_lines("K", *functions(KERNEL))
    lines = [
        filecheck.CheckLine("K", c.partition(":")[0][4:], c.partition(":")[2], Span("", 1))
        for c in comments
    ]
    return not filecheck.match(lines, text, filecheck.MatchOptions(match_full_lines=True), {})


def test_renumbering_breaks_nothing_and_a_swap_is_seen():
    assert holds(KERNEL.replace("v_2", "v_17").replace("v_1 ", "v_9 ").replace("v_1]", "v_9]"))
    assert not holds(KERNEL.replace("v_1 - v_2", "v_2 - v_1"))
    assert not holds(KERNEL.replace("A_1[0] =", "A_1[0] +="))


def kernel(loop, *body):
    head = 'def before(A: T.Buffer((16,), "int32"), B: T.Buffer((16,), "int32")):'
    lines = "".join(f"        {line}\n" for line in body)
    return f"@T.prim_func(s_tir=True)\n{head}\n    for i in {loop}:\n{lines}"


CALL = 'T.call_packed("kernel_" + str(N), i)'
# Each differs with N only in a place that lies outside the first function that the listing has.
HIDDEN = {
    "parallel": ("llvm, form=asm", kernel("T.parallel(16)", "B[i] = A[i] + N")),
    "callee_ll": ("llvm, form=ll", kernel("range(16)", CALL)),
    "callee_asm": ("llvm, form=asm", kernel("range(16)", CALL)),
}


def test_a_change_in_a_helper_function_or_in_data_is_seen(run):
    source = "N = 2\n"
    for name, (form, function) in HIDDEN.items():
        source += f"# CASE: {name}\n# EMIT: {form}, prefix=CODE, auto=True\n"
        source += function
    first = run(source, "--update-goldens")
    assert first.code == 0, first.text
    out = run((run.folder / "t.py").read_text().replace("N = 2", "N = 3", 1))
    for name in HIDDEN:
        assert out[f"{name}[CODE]"].status == "FAIL", name
        assert "CODE-NEXT" in out[f"{name}[CODE]"].message


def test_a_number_in_a_string_is_not_captured():
    code = 'int main() {\n  launch("main_kernel_1", v_1);\n}\n'
    assert '("main_kernel_1", [[V1:' in check_lines("K", *functions(code))[1]


def test_two_variables_cannot_capture_one_name(written, run):
    text = (written.folder / "t.py").read_text()
    text = "FACTOR = 3\n" + text[text.index("# CASE: ll") : text.index("# CASE: asm")]
    # The last use of a name becomes a capture of its own, as if the code had had another there.
    use = list(re.finditer(r"\[\[V\d+\]\]", text))[-1]
    out = run(text[: use.start()] + "[[V9999:[a-zA-Z0-9_.]+]]" + text[use.end() :])
    assert "one name where the CODE lines have two" in out["ll[CODE]"].message


WGSL = """var<workgroup> S : array<f32, 16>;
@compute @workgroup_size(8, 1, 1)
fn main_kernel() {
  S[0] = 1.0f;
}
"""
METAL = """struct main_kernel_args_t {
  int n[16];
};
kernel void main_kernel(constant main_kernel_args_t& arg) {
}
"""
# CUDA's half arithmetic is inline assembly, whose last brace stands at the start of a line.
PTX = """.visible .entry main_kernel()
{
  {mul.f16 %rs1,%rs2,%rs2;
}
  st.global.u32 [%rd1], 16;
}
"""


@pytest.mark.parametrize("code", [WGSL, METAL, PTX])
def test_declarations_and_what_follows_an_inner_brace_are_checked(code):
    assert check_lines("K", *functions(code)) != check_lines(
        "K", *functions(code.replace("16;", "17;").replace("16>", "17>").replace("16]", "17]"))
    )


def test_a_not_line_is_not_rewritten_away(run):
    source = "# EMIT: c, auto=True\n# C-NOT: memset" + CPU.replace("FACTOR", "3")
    out = run(source, "--update-goldens")
    assert out.code != 0 and "this one would be lost" in out.text
    assert (run.folder / "t.py").read_text() == source
