"""The waits of software pipelines, at each stage of their lowering."""

import numpy as np
import pytest
import tvm
from tvm.s_tir import transform

from goldtest.semantics.outcome import Faulted, Finished

PIPELINE = """
stages = T.meta_var({"software_pipeline_stage": [0, 0, 1], "software_pipeline_order": [0, 1, 2],
                     "software_pipeline_async_stages": [0]})
for t in LOOP:
    for i in T.serial(4, annotations=stages):
        with T.sblock("step"):
            X = T.sblock_alloc_buffer((8,), "float32", scope=SCOPE)
            Y = T.sblock_alloc_buffer((8,), "float32", scope=SCOPE)
            for j in range(8):
                with T.sblock("x"):
                    X[j] = A[i, j]
            for j in range(8):
                with T.sblock("y"):
                    Y[j] = A[3 - i, j]
            for j in range(8):
                with T.sblock("use"):
                    B[i, j] = X[7 - j] + Y[j]
"""
PLACES = {
    "host": ("range(1)", '"global.vtcm"'),
    "kernel": ('T.thread_binding(1, "threadIdx.x")', '"shared"'),
}
FLATTEN = [
    transform.ConvertBlocksToOpaque(),
    transform.LowerOpaqueBlock(),
    tvm.tirx.transform.FlattenBuffer(),
    tvm.tirx.transform.StmtSimplify(),
]
WAIT = '"async_wait_inflight_count": {}'
A = np.arange(32, dtype="f").reshape(4, 8)


@pytest.mark.parametrize(
    ("place", "passes"),
    [
        ("host", []),
        ("kernel", []),
        ("host", [*FLATTEN, transform.LowerAsyncDMA()]),
        ("kernel", [*FLATTEN, transform.InjectPTXAsyncCopy()]),
    ],
)
def test_a_wait_that_leaves_too_much_in_flight_is_found(kernel, run, place, passes):
    loop, scope = PLACES[place]
    signature = 'A: T.Buffer((4, 8), "float32"), B: T.Buffer((4, 8), "float32")'
    mod = kernel(signature, PIPELINE.replace("LOOP", loop).replace("SCOPE", scope))
    script = transform.InjectSoftwarePipeline()(mod)["main"].script()

    def ending_of(text):
        return run(tvm.transform.Sequential(passes)(kernel(text)), A, np.zeros_like(A))

    ending = ending_of(script)
    assert isinstance(ending, Finished), ending
    np.testing.assert_array_equal(ending.arguments[1], A[:, ::-1] + A[::-1])
    for count in (0, 1):
        ending = ending_of(script.replace(WAIT.format(count), WAIT.format(count + 1)))
        assert isinstance(ending, Faulted), ending
        assert "has no wait between it and the asynchronous" in ending.message
