"""Measures `goldtest reduce`: how small its results are, and how long it takes.

    python benchmarks/reduced_sizes.py bugs [PATH...] [-k WORD] [-j N] [--keep DIR]
    python benchmarks/reduced_sizes.py resnet FILE.json [-j N] [--keep DIR]

`bugs` buries each case of goldens/known_bugs/ in 50 unrelated operations, half before it and half
after it in the same function, and extends its written reference to cover them. An input that Python
builds gets them as a second function. Sizes are lines of IR, or of that Python. A case with no
step and only check lines is refused, and counts as missed.

`resnet` takes the module that resnet.py writes, fuses it, and plants a fault in one kernel.
"""

import argparse
import ast
import re
import resource
import subprocess
import sys
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

from goldtest.plan import selection
from goldtest.reduce import trees
from goldtest.reduce.directive_line import DirectiveLine

KNOWN_BUGS = Path(__file__).parents[1] / "goldens" / "known_bugs"
OPERATIONS = 50
MOST_GROWTH = 2
# Each operation in Relax, in TIR and in NumPy. `x` is the latest value, and `first` the parameter.
UNRELATED = (
    ("R.add({x}, {first})", "{x} + {first}", "x + first"),
    ("R.abs({x})", "T.max({x}, 0 - {x})", "abs(x)"),
    ("R.subtract({first}, {x})", "{first} - {x}", "first - x"),
    ("R.maximum({x}, {first})", "T.max({x}, {first})", "np.maximum(x, first)"),
    ("R.negative({x})", "0 - {x}", "-x"),
    ("R.minimum({x}, {first})", "T.min({x}, {first})", "np.minimum(x, first)"),
)

RESNET = """\
# RUN: relax.LegalizeOps | relax.AnnotateTIROpPattern | relax.FoldConstant | relax.FuseOps \\
#      | relax.FuseTIR | {fault} | relax.DeadCodeElimination
# EXEC: llvm
# TIMEOUT: 900
import pathlib

import tvm_ffi

before = tvm.ir.load_json(pathlib.Path({path!r}).read_text())

def rewrite(mod, kernel, kind, change):
    wrong = mod.clone()
    for name, function in mod.functions_items():
        if name.name_hint.startswith(kernel):
            body = tvm_ffi.structural_map(function.body, (kind, change))
            wrong[name] = function.with_body(body)
    return wrong

def leaky_relu(mod):
    floor = tirx.const(0.25, "float32")
    return rewrite(mod, "fused_add9_relu", tirx.Max, lambda node: tirx.Max(node.a, floor))

def short_padding(mod):
    # The last row and column of the image are taken for padding.
    return rewrite(mod, "fused_conv2d6_", tirx.LT, lambda node: tirx.LT(node.a, node.b - 1))
"""


def _operation(number):
    return UNRELATED[number % len(UNRELATED)]


def _reference():
    lines = "".join(f"    x = {_operation(number)[2]}\n" for number in range(OPERATIONS))
    return f"def unrelated(first):\n    x = first\n{lines}    return x\n"


def _bury_in_graph(function):
    function.args.args.append(ast.arg("noise", trees.expression('R.Tensor((6, 5), "int32")')))
    names = ["noise", *(f"u{number}" for number in range(OPERATIONS))]
    lines = [
        f"{names[n + 1]} = {_operation(n)[0].format(x=names[n], first='noise')}"
        for n in range(OPERATIONS)
    ]
    added = ast.parse("\n".join(lines)).body
    half = OPERATIONS // 2
    last = function.body[-1]
    blocks = [each for each in function.body if isinstance(each, ast.With)]
    if blocks:
        *own, output = blocks[0].body
        output.value.args.append(ast.Name(names[-1]))
        blocks[0].body = [*added[:half], *own, *added[half:], output]
    else:
        own = [*function.body[:-1], ast.Assign([ast.Name("own")], last.value)]
        function.body = [*added[:half], *own, *added[half:], last]
        last.value = ast.Name("own")
    last.value = ast.Tuple([last.value, ast.Name(names[-1])])
    function.returns = None


def _bury_in_kernel(function):
    has_blocks = "T.sblock" in ast.unparse(function)
    for name in ("Noise", "Out"):
        function.args.args.append(ast.arg(name, trees.expression('T.Buffer((6, 5), "int32")')))
    names = ["Noise", *(f"U{number}" for number in range(1, OPERATIONS)), "Out"]
    allocate = "T.sblock_alloc_buffer" if has_blocks else "T.alloc_buffer"
    buffers = [ast.parse(f'{name} = {allocate}((6, 5), "int32")').body[0] for name in names[1:-1]]
    nests = []
    for n in range(OPERATIONS):
        at = "[va, vb]" if has_blocks else "[ua, ub]"
        body = f"{names[n + 1]}{at} = " + _operation(n)[1].format(
            x=names[n] + at, first="Noise" + at
        )
        if has_blocks:
            body = f'va, vb = T.axis.remap("SS", [ua, ub])\n{body}'
            body = f'with T.sblock("unrelated{n}"):\n{textwrap.indent(body, " ")}'
        nests += ast.parse(f"for ua, ub in T.grid(6, 5):\n{textwrap.indent(body, ' ')}").body
    heading = [
        each
        for each in function.body
        if trees.callee(each) in ("T.func_attr", "T.match_buffer", "T.sblock_alloc_buffer")
        or trees.callee(each) in ("T.int32", "T.int64")
    ]
    own = [each for each in function.body if each not in heading]
    half = OPERATIONS // 2
    function.body = [*heading, *buffers, *nests[:half], *own, *nests[half:]]


def _buried_input(statement):
    """The input's definition with the operations in it, and whether it is Relax."""
    if statement.kind != "script":
        graph = ast.parse("@R.function\ndef other(x: R.Tensor((1,), 'int32')):\n return x")
        _bury_in_graph(graph.body[0])
        own = statement.source.replace("def before(", "def own(")
        merged = 'before = own()\nbefore["other"] = other\n'
        return f"{own}\n{trees.source_of(graph)}\n{merged}", True
    tree = ast.parse(statement.source)
    function = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)][-1]
    is_relax = trees.is_relax(function)
    (_bury_in_graph if is_relax else _bury_in_kernel)(function)
    return trees.source_of(tree), is_relax


def _extended(line, is_relax):
    """A directive whose written results cover the new output too."""
    if line.name == "REF" and is_relax:
        line.arguments = [f"({line.arguments[0]}, unrelated(noise))"]
    elif line.name == "REF":
        line.arguments.append("Out=unrelated(Noise)")
    elif line.results and is_relax:
        line.results = f"(np.array({line.results}), unrelated(noise))"
    elif line.results:
        line.results += ", Out=unrelated(Noise)"
    return line.text


def buried(unit):
    """The text of a file with the unit's case, buried, and the lines of its input as written."""
    case = unit.case
    (statement,) = [each for each in case.code if case.input_name in each.binds]
    module, is_relax = _buried_input(statement)
    lines = unit.source.text.split("\n")
    directives = []
    for directive in case.directives:
        if directive.name in ("CASE", "XFAIL"):
            continue
        joined = re.sub(r"\\\n\s*#\s*", "", "\n".join(lines[directive.span.line - 1 :]))
        text = joined.partition("\n")[0].strip().removeprefix("#").strip()
        is_reference = directive.name in ("INPUT", "REF")
        directives.append(_extended(DirectiveLine.parse(text), is_relax) if is_reference else text)
    if not case.execs:
        directives = [text for text in directives if not text.startswith(("INPUT", "REF"))]
    helpers = [each.source for each in case.code if each is not statement]
    heading = "".join(f"# {text}\n" for text in directives)
    return "\n".join([heading, *helpers, _reference(), module]), statement.source.count("\n")


@dataclass
class Measured:
    lines: int | None
    trials: int
    seconds: float
    cpu_seconds: float
    output: str


def _cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(path, jobs):
    """Reduces the first bad test of a file into a file beside it."""
    reduced = path.with_name(f"{path.stem}_reduced.py")
    command = [sys.executable, "-m", "goldtest", "reduce", path, "-o", reduced, "--force"]
    started, cpu = time.monotonic(), _cpu_seconds()
    done = subprocess.run([*command, f"-j{jobs}"], capture_output=True, text=True)
    lines, trials = None, 0
    if done.returncode == 0:
        trials = int(re.search(r"after (\d+) trials", done.stdout)[1])
        code = [line for line in reduced.read_text().splitlines() if line and line[0] != "#"]
        found = re.search(r"^wrote .*: (\d+) lines of IR", done.stdout, re.M)
        lines = int(found[1]) if found else len(code)
    return Measured(
        lines,
        trials,
        time.monotonic() - started,
        _cpu_seconds() - cpu,
        done.stdout + done.stderr,
    )


def _row(name, measured, limit, seconds):
    is_met = measured.lines is not None and measured.lines <= limit and measured.seconds <= seconds
    print(
        f"{name:42} {measured.lines or '-':>3} lines (limit {limit:2}) {measured.trials:4} trials"
        f" {measured.seconds:5.0f} s, {measured.cpu_seconds:4.0f} s of CPU",
        "ok" if is_met else "MISSED",
        flush=True,
    )
    if measured.lines is None:
        print(textwrap.indent("\n".join(measured.output.splitlines()[-3:]), "    "))
    return is_met


def bugs(flags, folder):
    plan = selection.choose([str(path) for path in flags.paths or [KNOWN_BUGS]], flags.keyword)
    met = []
    for unit in {(unit.source.path, unit.case.name): unit for unit in plan.units}.values():
        text, written = buried(unit)
        path = folder / f"{unit.case.name}.py"
        path.write_text(text)
        met.append(_row(unit.case.name, measure(path, flags.jobs), MOST_GROWTH * written, 120))
    print(f"{sum(met)} of {len(met)} bugs reduce to twice their written size in 2 minutes")


def resnet(flags, folder):
    (model,) = flags.paths
    for fault in ("leaky_relu", "short_padding"):
        if flags.keyword in fault:
            path = folder / f"resnet_{fault}.py"
            path.write_text(RESNET.format(path=str(model.resolve()), fault=fault))
            _row(f"resnet18, {fault}", measure(path, flags.jobs), 20, 300)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["bugs", "resnet"])
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("-k", dest="keyword", default="")
    parser.add_argument("-j", dest="jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a folder for the files, which then stay")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = flags.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        (bugs if flags.what == "bugs" else resnet)(flags, folder)


if __name__ == "__main__":
    main()
