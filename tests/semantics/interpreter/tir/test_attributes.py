"""What the model makes of attributes and annotations."""

import numpy as np
import pytest

PLACES = {
    "attribute": 'with T.attr(0, "{}", 1):\n    B[0] = 7',
    "loop": 'for i in T.serial(2, annotations={{"{}": 1}}):\n    B[0] = 7',
    "block": 'with T.sblock("b"):\n    T.sblock_attr({{"{}": 1}})\n    B[0] = 7',
}


@pytest.mark.parametrize("body", PLACES.values(), ids=PLACES)
def test_a_key_has_a_meaning_or_is_listed_or_is_refused(on_vectors, body):
    def run(key):
        return on_vectors("B[1] = 1\n" + body.format(key))

    assert run("pragma_debug_skip_region").arguments[1][0] == 0
    assert run("pragma_unroll_explicit").arguments[1][0] == 7
    assert "'pragma_parallel_launch_point'" in run("pragma_parallel_launch_point").construct


def test_a_note_on_a_block_has_no_meaning(on_vectors):
    assert on_vectors("B[1] = 1\n" + PLACES["block"].format("note")).arguments[1][0] == 7


def test_an_allocation_with_an_unknown_annotation_is_refused(on_vectors):
    body = 'S = T.alloc_buffer((1,), "float32", annotations={"zeroed": 1})\nB[0] = S[0]'
    assert "'zeroed'" in on_vectors(body).construct


@pytest.mark.parametrize("target, rounded", [("webgpu", [0, 2]), ("opencl", [1, 3])])
def test_round_is_the_function_of_the_targets_language(kernel, run, target, rounded):
    body = f"""
        T.func_attr({{"target": T.target("{target}")}})
        for i in range(2):
            A[i] = T.call_pure_extern("float32", "round", A[i])
    """
    mod = kernel('A: T.Buffer((2,), "float32")', body)
    assert run(mod, np.float32([0.5, 2.5])).arguments[0].tolist() == rounded
