"""The quick import gives the TVM that a plain one does."""

import subprocess
import sys

STATE = """
import sys, threading, tvm.relax.script, tvm_ffi
print(threading.active_count(), sorted(tvm_ffi.registry.list_global_func_names()))
for name, module in sorted(sys.modules.items()):
    if name.startswith("tvm."):
        for key, value in sorted(vars(module).items()):
            info = vars(value).get("__tvm_ffi_type_info__") if isinstance(value, type) else None
            print(name, key, type(value).__name__, info and info.type_key)
"""


def test_both_imports_give_the_same_modules_functions_and_types():
    def state(start):
        return subprocess.check_output([sys.executable, "-c", start + STATE], text=True).split("\n")

    plain = state("import tvm")
    assert len(plain) > 10_000
    assert state("from goldtest.tvmapi.importing import import_tvm; import_tvm()") == plain
