"""Turns a module into the source of a golden that is known to parse back to it."""

from __future__ import annotations

import functools
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import tvm_ffi

from goldtest import stored
from goldtest.failure import Block, Failed, Failure, Kind
from goldtest.tvmapi.compare.difference import Difference, difference, equal, in_words
from goldtest.tvmapi.compare.equality import ModulePair
from goldtest.tvmapi.compare.textdiff import clip
from goldtest.tvmapi.host import host, host_nodes, host_script, tvm
from goldtest.tvmapi.ir import errors, modules, nodes
from goldtest.tvmapi.ir.errors import ScriptError
from goldtest.tvmapi.parsing.parse import default_names, parse_definition
from goldtest.tvmapi.printing import constants
from goldtest.tvmapi.printing.spellers import Speller
from goldtest.tvmapi.types import Module, ModuleOrFunction

_MOST_ATTEMPTS = 40
_DECORATOR = re.compile(r"^@", re.M)
_UNSAFE_IN_LITERAL = re.compile(r"[^\n -~]|'(?='')")
# Names that a golden's own text relies on, so that no variable in it may have them.
_RELIED_ON = frozenset({"np", "tvm", "tirx", "stored", "digest", "float", "range"})


@dataclass(frozen=True)
class RenderedGolden:
    """Top-level Python that defines a golden, and the NumPy files to put beside it.

    With `text`, the source assigns the text form as a string, and `reason` says why.
    """

    source: str
    text: bool = False
    reason: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)


def render(
    mod: Module,
    *,
    bare: bool,
    stem: str,
    namespace: dict[str, Any],
    free_vars: bool = False,
    name: str | None = None,
    names_triple: bool = False,
) -> RenderedGolden:
    """A structural golden if one parses back equal in `namespace`; else a text golden.

    Unless the test itself `names_triple`, this machine's is left out of targets, where TVM puts it.
    """
    renderer = _Renderer(mod, stem, namespace, free_vars)
    bare = bare and _is_bare(mod, name or "expected")
    defined_name = name or ("expected" if bare else "Expected")
    reasons = []
    for style in renderer.styles:
        outcome = renderer.attempt(defined_name, bare, style)
        if isinstance(outcome, RenderedGolden):
            return outcome if names_triple else renderer.portable(outcome)
        reasons.append(outcome)
    return RenderedGolden(f"{name or 'Expected'} = r'''\n{text_form(mod)}'''\n", True, reasons[0])


def _is_bare(mod: Module, name: str) -> bool:
    """Whether the module is just `main`, with nothing that a function called `name` would lose."""
    if modules.function_names(mod) != ["main"] or mod.attrs or mod.global_infos:
        return False
    main = mod["main"]
    recursive = nodes.find(main, tvm.ir.GlobalVar)
    return (
        modules.is_ir(main)
        and not recursive
        and (name == "main" or modules.global_symbol(main) != name)
    )


class _Renderer:
    """Prints one module again and again, adding a workaround after each failure."""

    def __init__(self, mod: Module, stem: str, namespace: dict[str, Any], free_vars: bool) -> None:
        self._mod = mod
        self._stem = stem
        self._namespace = namespace
        self._free_vars = free_vars
        self._failed: dict[str, str] = {}
        # A size written as "n" takes the value of an `n` that the case has.
        taken = _RELIED_ON | (_size_names(mod) & _bound_names(namespace))
        self._speller: Speller = host_script().speller(mod, taken)
        self.styles = self._speller.styles

    def attempt(self, name: str, bare: bool, style: object) -> RenderedGolden | str:
        """The golden in one style, or why there is none."""
        reason = ""
        for _ in range(_MOST_ATTEMPTS):
            writer = constants.ConstantWriter(self._stem)
            try:
                source = self._speller.spell(name, style, writer)
                source = _ascii(_as_function(source, name) if bare else source)
                if source in self._failed and not reason:
                    return self._failed[source]
                reason, can_retry = self._verify(source, name, writer)
            except Exception as error:  # TVM throws, or prints what is not Python
                return f"TVM cannot print it as TVMScript: {errors.describe_error(error)}"
            if not reason:
                return RenderedGolden(source, files=writer.files)
            self._failed[source] = reason
            if not can_retry:
                break
        return reason

    def portable(self, golden: RenderedGolden) -> RenderedGolden:
        """The golden without this machine's triple, if it parses to the same IR."""
        if '"mtriple"' not in golden.source:
            return golden
        triple = tvm.target.Target("llvm").attrs.get("mtriple", "")
        source = golden.source.replace(f', "mtriple": "{triple}"', "")
        namespace = self._with_files(golden.files)
        without, whole = (
            modules.as_module(parse_printed(s, dict(namespace))) for s in (source, golden.source)
        )
        return replace(golden, source=source) if equal(without, whole, True) else golden

    def _with_files(self, files: Mapping[str, bytes]) -> dict[str, Any]:
        namespace = dict(self._namespace)
        if isinstance(namespace.get("stored"), functools.partial | None):
            namespace["stored"] = lambda file: stored.decode(file, files[file])
        return namespace

    def _verify(self, source: str, name: str, writer: constants.ConstantWriter) -> tuple[str, bool]:
        """Parses the source back. Returns what is wrong, if anything, and whether to retry."""
        try:
            parsed = parse_printed(source, self._with_files(writer.files))
        except ScriptError as error:
            can_retry = self._speller.learn_from_error(source, error)
            return f"TVM cannot parse it back: {error.message}", can_retry
        parsed = modules.as_module(parsed, keep_symbol=modules.global_symbol(parsed) != name)
        found = ModulePair((parsed, self._mod), self._free_vars).mismatch()
        if found is None:
            return "", False
        how = in_words(found, ("the golden", "the output"))
        can_retry = self._speller.learn_from_mismatch(found, writer)
        return f"what TVM parses back differs{how}", can_retry


def _size_names(mod: Module) -> set[str]:
    variables = nodes.find(list(mod.functions.values()), host.classes["Var"])
    return {v.name for v in variables if nodes.kind(host_nodes().declared_type(v)) == "PrimType"}


def _bound_names(namespace: dict[str, Any]) -> set[str]:
    return {name for name, value in namespace.items() if not isinstance(value, TypeVar)}


def _as_function(source: str, name: str) -> str:
    """Turns the source of a module with only `main` into that of a function called `name`."""
    above, body = modules.split_at_class(source)
    function = re.sub(r"^    ", "", body, flags=re.M)
    return above + re.sub(r"^def main\(", f"def {name}(", function, count=1, flags=re.M)


def _ascii(source: str) -> str:
    """Escapes what is not ASCII, so that the source means the same in a file of any encoding."""
    return source.encode("ascii", "backslashreplace").decode()


def parse_printed(source: str, namespace: dict[str, Any]) -> ModuleOrFunction:
    """Parses a definition, after running the assignments that stand before it."""
    decorator = _DECORATOR.search(source)
    above = source[: decorator.start()] if decorator else ""
    exec(above, namespace)
    return parse_definition(source[len(above) :], namespace, "<golden>", above.count("\n") + 1)


def text_form(mod: Module) -> str:
    """The printed module, and what printing leaves out. It fits any `r'''...'''` literal."""
    try:
        text = modules.print_module(mod)
        if constants.METADATA.search(text):
            text = re.sub(r"\n+# Metadata omitted.*\n\Z", "\n", text)
            for kind, values in sorted(constants.metadata(mod).items()):
                for index, value in enumerate(values):
                    text += f'# metadata["{kind}"][{index}] is {_summary(value)}\n'
        for name in modules.function_names(mod):
            tensors = map(constants.tensor_of, constants.found_in(mod[name]))
            if scalars := [_summary(t) for t in tensors if t is not None and not t.shape]:
                text += f"# the scalar constants of {name} are {', '.join(scalars)}\n"
    except Exception as error:
        message = (
            f"TVM cannot print the output, so it can have no golden: {errors.describe_error(error)}"
        )
        raise Failed(Failure(Kind.PRINT, message, hint="check it by VERIFY or EXEC")) from error
    return _UNSAFE_IN_LITERAL.sub(lambda found: _escaped(found[0]), text)


def _escaped(character: str) -> str:
    return "\\x27" if character == "'" else character.encode("unicode_escape").decode()


def _summary(value: Any) -> str:
    """One line that tells a constant from any other."""
    if (tensor := constants.tensor_of(value)) is not None:
        array = tensor.numpy()
        if not array.shape:
            return f"{tensor.dtype} {array.item()!r}"
        return f"{tensor.dtype}{list(array.shape)} with digest {stored.digest(array)}"
    if nodes.kind(value) == "StringImm":
        return constants.quoted(value.value)
    return f"a {nodes.kind(value)} with hash {tvm_ffi.structural_hash(value, True):016x}"


def roundtrip(mod: Module, free_vars: bool = False) -> Difference | None:
    """How a module differs after TVM's own printer and parser; None if it does not."""
    namespace = default_names()
    try:
        source = modules.print_module(mod)
        if constants.METADATA.search(source):
            namespace["metadata"] = constants.metadata(mod)
    except Exception as error:
        return Difference(f"TVM cannot print it: {errors.describe_error(error)}", has_raised=True)
    try:
        parsed = parse_printed(source, namespace)
    except ScriptError as error:
        message = f"what TVM prints does not parse: {error.message}"
        return Difference(message, _quote(source, error), has_raised=True)
    return difference(mod, parsed, free_vars, labels=("the output", "parsed back"))


def _quote(source: str, error: ScriptError) -> tuple[Block, ...]:
    line = "".join(source.split("\n")[error.line - 1 : error.line])
    start = error.column - 1
    carets = clip(" " * start + "^" * max(error.width, 1), start).replace(".", " ")
    return (Block("printed", textwrap.dedent(f"{clip(line, start)}\n{carets}"), "marked"),)
