"""The page in headless Chromium, driven through its debugging pipe."""

import itertools
import json
import os
import shutil
import signal
import subprocess

import pytest

from goldtest.failure import Failure
from goldtest.report import as_html
from goldtest.result import Report, Result, Status


class Browser:
    def __init__(self, program, profile):
        flags = ["--headless", "--disable-gpu", "--disable-background-networking"]
        flags += ["--remote-debugging-pipe", f"--user-data-dir={profile}"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, **pipes, start_new_session=True)
        self.numbers = itertools.count(1)
        self.events = []
        self.session = {}

    def receive(self):
        data = bytearray()
        while (byte := self.process.stdout.read(1)) != b"\0":
            assert byte, "Chromium has ended"
            data += byte
        self.events.append(json.loads(data))
        return self.events[-1]

    def call(self, method, **params):
        message = {"id": next(self.numbers), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self.receive()).get("id") != message["id"]:
            pass
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path):
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.js("location.protocol == 'file:' && document.readyState == 'complete'"):
            pass
        assert not self.seen("Runtime.exceptionThrown")

    def js(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.js(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")

    def click(self, selector):
        self.js(f"document.querySelector({selector!r}).click()")

    def enter(self, id, value):
        self.js(f"document.getElementById({id!r}).value = {value!r}")
        for kind in ("input", "change"):
            self.js(f"document.getElementById({id!r}).dispatchEvent(new Event({kind!r}))")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if program is None:
        required = os.environ.get("GOLDTEST_TEST_REQUIRE", "").replace(",", " ").split()
        (pytest.fail if "chromium" in required else pytest.skip)("Chromium is not installed")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    with browser.process:
        yield browser
        os.killpg(browser.process.pid, signal.SIGKILL)


@pytest.fixture
def page(browser, reported):
    browser.open(reported.folder / "r.html")
    return browser


def test_a_mismatch_is_marked_side_by_side_with_each_steps_ir(page):
    assert page.texts("h2")[0].startswith("FAIL sub/a,b.py::stale")
    assert page.texts(".sides .head td") == ["expected", "actual"]
    assert page.texts(".sides .old mark, .sides .new mark") == ["8", "7"]
    assert page.texts(".pair mark") == ["8", "7"]
    assert page.texts("summary") == ["the input", "after tirx.RemoveNoOp", "after tirx.UnrollLoop"]
    assert "A[i, j] = 7" in page.texts("details[open] pre")[0]


def test_the_error_map_and_the_grid(page):
    page.click("nav [title$='[row=2-llvm]']")
    pixels = page.js(
        "[...document.querySelector('canvas').getContext('2d').getImageData(0, 0, 8, 4).data]"
    )
    assert [red > 200 for red in pixels[::4]] == [at // 8 == 2 for at in range(32)]
    cells = ["", "IR", "llvm", "row=2", "PASS", "FAIL", "row=9", "PASS", "PASS"]
    assert page.texts("article .grid :is(th, td)") == cells
    page.enter("view", "grids")
    assert page.texts("nav .grid :is(th, td)") == cells
    page.click("nav .grid [title$='[row=9-llvm]']")
    assert page.texts("h2")[0].startswith("PASS sub/a,b.py::numbers[row=9-llvm]")


def test_text_stays_text_and_nothing_is_fetched(page):
    for name, text in (
        ("hostile", r"</script><img src=x onerror=alert(1)>]]><!-- 100%0A \x1b[2J\x00"),
        ("lacking", r"<b>why</b>\x1b"),
        ("misspelt", "<b>for</b>"),
    ):
        page.click(f"nav [title$={name}]")
        assert text in page.texts("article")[0]
        assert page.texts("img, b") == []
    assert len(page.seen("Network.requestWillBeSent")) == 1


def test_ten_thousand_tests_are_filtered_and_drawn_a_page_at_a_time(browser, tmp_path):
    def result(n, target):
        status = Status.FAIL if n % 50 == 49 else Status.PASS
        failures = (Failure("numbers", f"{n} is wrong"),) * status.bad
        place = (f"t.py::a[n={n}-{target}]", "t.py", 1, "a", target)
        return Result(*place, status, failures=failures, row=f"n={n}")

    results = tuple(result(n, target) for n in range(5000) for target in ("llvm", "cuda"))
    (tmp_path / "r.html").write_text(as_html.render(Report(results)))
    browser.open(tmp_path / "r.html")
    assert browser.js("document.querySelectorAll('*').length") < 2000
    assert browser.texts(".test .status") == ["FAIL"] * 200
    browser.click("nav > .more")
    assert browser.texts(".test .status") == ["FAIL"] * 200 + ["PASS"] * 200
    browser.click("input[value=PASS]")
    browser.enter("target", "cuda")
    assert browser.texts("#count") == ["100 of 10000"]
    browser.enter("search", "N=4999")
    assert browser.texts(".test") == ["FAILt.py::a[n=4999-cuda]"]
