"""Small pieces of TVMScript for tables of cases."""


def kernel(body, name="before", a="(8,), 'float32'", b=None, more=""):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return f"\n@T.prim_func(s_tir=True)\ndef {name}(A: T.Buffer({a}), B: T.Buffer({b or a}){more}):\n{lines}"


def loop(statement, count=8, kind="range"):
    return f"for i in {kind}({count}):\n    {statement}"


def change(old, new, **buffers):
    """A case whose step turns one kernel into another."""
    return "# RUN: becomes(after)" + kernel(old, **buffers) + kernel(new, "after", **buffers)


def graph(parameters, result, name="before"):
    return f"\n@R.function\ndef {name}({parameters}):\n    return {result}\n"


BECOMES = """
def becomes(function):
    return lambda mod: tvm.IRModule({"main": function.with_attr("global_symbol", "main")})
"""
