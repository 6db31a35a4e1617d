"""WGSL's rule for barriers, on shaders in the style of TVM's."""

import pytest

from goldtest.executors.gpu import uniformity

SHADER = """\
@group(0) @binding(0) var<storage, read> R : array<i32>;
@group(0) @binding(1) var<storage, read_write> W : array<i32>;
var<workgroup> S : array<i32, 4>;
@compute @workgroup_size(32, 1, 1)
fn k(
  @builtin(workgroup_id) blockIdx : vec3<u32>,
  @builtin(local_invocation_id) threadIdx : vec3<u32>
) {
  if (blockIdx.x > podArgs.packGridDimX) { return; }
  BODY
}
"""
BODIES = {
    "BARRIER": "",
    "if (blockIdx.x == 0) { BARRIER }": "",
    "if (threadIdx.x == 0) { W[0] = 1; } else { W[1] = 1; } BARRIER": "",
    "for (var i : i32 = 0; i < R[0]; i++) {\n BARRIER }": "",
    "for (var i : i32 = 0; i < W[0]; i++) {\n if (S[i] > 0) { break; } } BARRIER": "",
    "var n : i32 = W[0]; n = 3; if (n > 0) { BARRIER }": "",
    "if (podArgs.W > 0) { BARRIER }": "",
    "if (threadIdx.x == 0) { BARRIER }": "threadIdx differs by thread",
    "if (R[0] > 0) { } else if (S[0] > 0) { } else { BARRIER }": "S is in <workgroup>",
    "if (threadIdx.x > 3) { return; } BARRIER": "threadIdx",
    "let n : i32 = W[0];\nfor (var i : i32 = 0; i < n; i++) {\n BARRIER }": "W is in",
    "if (R[threadIdx.x] > 0) { BARRIER }": "threadIdx",
    "var n : i32; if (W[0] > 0) { n = 1; } if (n > 0) { BARRIER }": "W is in",
    "var a : array<i32, 2>; a[0] = W[0]; a[1] = 0; if (a[1] > 0) { BARRIER }": "W is in",
    "var n : i32; while (true) { if (n > 0) { break; } BARRIER n = S[0]; }": "S is in",
    "for (var i : i32 = 0; i < 4; i++) {\n BARRIER if (S[i] > 0) { continue; } }": "S is in",
}


@pytest.mark.parametrize(("body", "reason"), BODIES.items())
def test_a_barrier_must_be_in_uniform_control_flow(body, reason):
    source = SHADER.replace("BODY", body.replace("BARRIER", "workgroupBarrier();")) * 2
    if not reason:
        uniformity.check(source)
        return
    with pytest.raises(uniformity.InvalidWgsl, match=f"since {reason}.*\nline .*workgroupBarrier"):
        uniformity.check(source)
