"""The page in headless Chromium, driven through its debugging pipe."""

import itertools
import json
import os
import shutil
import signal
import subprocess

import pytest

from goldtest.failure import Block, Failure, Kind
from goldtest.report import as_html
from goldtest.result import Meaning, MeaningCheck, Report, Result, Status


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

    def start(self):
        """Opens the one tab that all tests share."""
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def open(self, path, address="", width=1300):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        # With another query the page is loaded anew, even if only the address differs.
        self.load("Page.navigate", url=f"{path.as_uri()}?{next(self.numbers)}{address}")

    def load(self, method, **params):
        self.js("window.isOld = true")
        self.events.clear()
        self.call(method, **params)
        while not self.seen("Page.loadEventFired"):
            self.receive()
        assert not self.js("window.isOld")

    def back(self):
        self.js(
            "new Promise(done => { addEventListener('popstate', () => setTimeout(done, 50));"
            " history.back() })"
        )

    def press(self, *keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    def js(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        answer = self.call("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in answer, answer
        assert not self.seen("Runtime.exceptionThrown")
        return answer["result"].get("value")

    def texts(self, selector):
        return self.js(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")

    def visible(self, selector):
        found = f"[...document.querySelectorAll({selector!r})].filter(e => e.checkVisibility())"
        return self.js(f"{found}.map(e => e.textContent)")

    def style(self, selector, name):
        return self.js(f"getComputedStyle(document.querySelector({selector!r})).{name}")

    def boxes(self, selector):
        found = f"[...document.querySelectorAll({selector!r})]"
        return self.js(f"{found}.map(e => e.getBoundingClientRect().toJSON())")

    @property
    def shown(self):
        """The id of the test in the detail, without its file."""
        return self.texts("h2")[0].split()[1].partition("::")[2]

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
        browser.start()
        yield browser
        os.killpg(browser.process.pid, signal.SIGKILL)


@pytest.fixture
def page(browser, reported):
    browser.open(reported.folder / "r.html")
    return browser


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    """A report with 30 proved changes, a refuted one, an error thrice, a blame and two passes."""

    def result(name, *failures, target=None, **fields):
        status = Status.FAIL if failures else Status.PASS
        place = (f"t.py::{name}", "t.py", 1, name.partition("[")[0], target)
        return Result(*place, status, failures=failures, **fields)

    def changed(name, meaning):
        diff = Block("", "--- expected\n+++ actual\n same\n-A[i] = 0\n+A[0] = 0\n+A[1] = 0", "diff")
        failure = Failure(Kind.GOLDEN, "it differs", blocks=(diff,))
        return result(name, failure, meaning=MeaningCheck(meaning, "why"))

    raised = Failure(Kind.STEP_RAISED, "b raised ValueError: no room", step="b", error="no room")
    wrong = Failure(Kind.NUMBERS, "wrong", step="b")
    steps = tuple(Block(title, title) for title in ("the input", "after a", "after b", "after c"))
    results = (
        *(changed(f"c{n}", Meaning.PROVED) for n in range(30)),
        changed("odd", Meaning.REFUTED),
        *(result(f"raises{n}", raised, steps=steps[:3]) for n in range(3)),
        result("sum[n=1 & #%-llvm]", wrong, target="llvm", row="n=1 & #%", steps=steps),
        result("sum[n=2-llvm]", target="llvm", row="n=2"),
        result("sum[n=2-c]", target="c", row="n=2"),
    )
    path = tmp_path_factory.mktemp("review") / "r.html"
    path.write_text(as_html.render(Report(results)))
    return path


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
    browser.open(tmp_path / "r.html", "#test=t.py::a[n=700-llvm]")
    assert browser.visible("nav [aria-current] .id") == ["t.py::a[n=700-llvm]"]


def test_the_address_holds_the_state_through_a_reload_and_back(browser, review):
    def seen():
        controls = (
            "[target.value, search.value, view.value, statuses.querySelector('input').checked]"
        )
        return browser.texts("h2"), browser.visible("nav a"), browser.js(controls)

    browser.open(review)
    states = [seen()]
    for act in (
        lambda: browser.click("nav [title*='n=1']"),
        lambda: browser.enter("view", "list"),
        lambda: (browser.enter("search", "s"), browser.enter("search", "sum")),
        lambda: browser.enter("target", "llvm"),
        lambda: browser.click("input[value=PASS]"),
    ):
        act()
        assert seen() not in states
        states.append(seen())
    browser.load("Page.reload")
    while states:
        assert seen() == states.pop()
        if states:
            browser.back()


def test_a_link_opens_its_test_or_says_that_there_is_none(browser, review):
    browser.open(review)
    browser.open(review, browser.js("document.querySelector('nav [title$=c17]').hash"))
    assert browser.shown == "c17"
    assert browser.visible("nav [aria-current] .id") == ["t.py::c17"]
    browser.open(review, "#test=<b>gone&view=constructor")
    assert browser.texts("article") == ["This report has no test <b>gone."]
    assert browser.js("view.value") == "groups"


def test_a_search_opens_and_counts_its_matches(browser, review):
    browser.open(review)
    browser.enter("search", "  ::C1 ")
    assert len(browser.visible(".test")) == 11
    assert browser.texts("nav summary")[0].startswith("11 of 30 tests")
    assert browser.texts("#statuses label, #count") == ["PASS 0", "FAIL 11", "11 of 37"]
    assert browser.shown == "c1"


def test_grids_follow_the_filters_and_one_control_clears_them(browser, review):
    browser.open(review, "#view=grids&search=sum&target=llvm&hide=FAIL")
    assert browser.texts("nav .grid :is(th, td)") == ["", "llvm", "n=2", "PASS"]
    browser.click("#clear")
    assert browser.texts("#count") == ["37 of 37"]
    assert browser.js("[location.hash, search.value, target.value]") == ["#view=grids", "", ""]


def test_an_open_group_stays_open(browser, review):
    browser.open(review)
    assert "t.py::raises0" not in browser.visible(".id")
    browser.click(".group:has([title$=raises0]) summary")
    browser.click("input[value=PASS]")
    for text in ("nothing", ""):
        browser.enter("search", text)
    assert "t.py::raises0" in browser.visible(".id")
    assert "t.py::c0" not in browser.visible(".id")
    browser.enter("search", "c2")
    browser.click("nav [title$=c21]")
    browser.click("#clear")
    assert "t.py::c0" in browser.visible(".id")


def test_the_header_and_the_groups_say_what_is_wrong(browser, review):
    browser.open(review)
    assert browser.texts("#totals .bad") == ["35 failing", "1 refuted"]
    assert browser.style("#totals :last-child", "color") != browser.style("#totals .bad", "color")
    assert browser.texts("nav summary") == [
        "1 testrefuted- A[i] = 0+ A[0] = 0",
        "3 testsb raised ValueError: no room",
        "30 testsproved- A[i] = 0+ A[0] = 0",
        "3 other tests",
    ]


def test_a_refuted_change_does_not_look_like_a_proved_one(browser, review):
    def look(name):
        browser.open(review, f"#view=list&test=t.py::{name}")
        parts = ("nav [aria-current] .tag", ".meaning")
        return {browser.style(part, "backgroundColor") for part in parts}

    assert not look("odd") & look("c0")
    assert browser.texts(".id")[0] == "t.py::odd"


def test_the_blamed_step_is_open(browser, review):
    browser.open(review)
    browser.click("nav [title*='n=1']")
    assert browser.texts(".step[open] > *") == ["after bblamed", "after b"]
    # The second b has raised, and the first is not to blame.
    browser.click("nav [title$=raises0]")
    assert browser.texts(".step[open] summary") == ["after b"]


def test_keys_move_through_the_list_and_to_the_detail(browser, review):
    browser.open(review)
    browser.press("ArrowDown", "ArrowRight", "ArrowDown", "ArrowDown")
    assert browser.shown == "raises1"
    browser.press("Enter")
    assert browser.js("document.activeElement.id") == "detail"
    browser.press("ArrowDown")
    assert browser.shown == "raises1"
    browser.press("Escape", "ArrowUp")
    assert browser.shown == "raises0"
    browser.press("ArrowLeft", "ArrowUp")
    assert browser.shown == "odd"
    assert "t.py::raises0" not in browser.visible(".id")


@pytest.mark.parametrize(("width", "is_stacked"), [(1300, False), (900, True), (400, True)])
def test_the_two_sides_stack_in_a_narrow_window(browser, reported, width, is_stacked):
    browser.open(reported.folder / "r.html", width=width)
    for first, second in (
        browser.boxes(".pair > *"),
        (browser.boxes(".sides .old")[-1], browser.boxes(".sides .head td")[1]),
    ):
        assert (second["top"] >= first["bottom"]) == is_stacked
        assert (second["left"] >= first["right"]) != is_stacked
    assert browser.js("document.documentElement.scrollWidth") <= width
