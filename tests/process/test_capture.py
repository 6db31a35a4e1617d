import os

from goldtest.process.capture import Capture


def test_a_warning_that_tvm_repeats_is_kept_once():
    reading, writing = os.pipe()
    first, again = (f"[02:13:5{n}] op.cc:275: Warning: pow\n" for n in (3, 4))
    os.write(writing, f"{first}own\n{again}own\n{first}".encode())
    os.close(writing)
    assert Capture(reading, 60).next_job() == f"{first}own\nown\n"
