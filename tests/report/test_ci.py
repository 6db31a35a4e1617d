import re
from xml.etree import ElementTree

from goldtest.report import as_junit
from goldtest.result import Report, Result, Status


def annotations(text):
    return [line for line in text.split("\n") if line.lstrip().startswith("::")]


def test_junit_has_each_verdict_and_its_message(reported):
    suite = ElementTree.parse(reported.folder / "r.xml").find("testsuite")
    counts = [suite.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert counts == ["8", "3", "1", "1"]
    cases = {case.get("name"): case for case in suite}
    assert {
        name: case[0].get("type") if len(case) else "PASS" for name, case in cases.items()
    } == reported.statuses
    assert cases["hostile"][0].text == reported["hostile"].message
    assert (cases["stale"].get("file"), cases["stale"].get("line")) == ("sub/a,b.py", "8")


def test_junit_of_a_stopped_run_is_not_green():
    passed = Result("t.py::a", "t.py", 1, "a", None, Status.PASS)
    suite = ElementTree.fromstring(as_junit.render(Report((passed,), not_run=3)))[0]
    assert suite.get("errors") == "1" and "3 not run" in suite.find("*/error").get("message")


def test_each_bad_test_has_one_annotation_on_its_failing_line(reported):
    found = annotations(reported.text)
    pattern = r"::error file=([^,]*),line=(\d+),col=\d+,title=([^,:]*)::(.*)"
    fields = {m[3]: m for m in (re.fullmatch(pattern, line) for line in found)}
    assert len(found) == 4
    stale = fields["FAIL sub/a%2Cb.py%3A%3Astale"]
    assert (stale[1], stale[2]) == (f"{reported.folder.name}/sub/a%2Cb.py", "10")
    message = fields["FAIL sub/a%2Cb.py%3A%3Ahostile"][4]
    assert message.replace("%0A", "\n").replace("%25", "%") == reported["hostile"].message


def test_text_stays_text_in_the_log(reported):
    assert r"\x1b[2J\x00\r" in reported.text and r"\::error::forged" in reported.text
    assert not re.search(r"[\x00-\x08\x0b-\x1f]|##\[", reported.text)


def test_verbose_lists_the_slowest_first(reported):
    rows = re.findall(r"^ +([\d.]+) s  (.*)$", reported.stdout.partition("\nslowest:")[2], re.M)
    assert {id for _, id in rows} == {test["id"] for test in reported.tests}
    seconds = [float(text) for text, _ in rows]
    assert seconds == sorted(seconds, reverse=True)


def test_a_files_name_is_no_command(run):
    run.write({"::error::a.py": "", "b\n::error::b.py": ""})
    outcome = run.command(".", "--list")
    assert len(outcome.stdout.splitlines()) == 2 and not annotations(outcome.text)


def test_lint_annotates_under_github_alone(run):
    run.write({"t.py": "\n# CHEKC: x\n"})
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(run.folder)}
    (found,) = annotations(run.command("lint", "t.py", env=env).stdout)
    assert found.startswith("::error file=t.py,line=2,col=3,")
    assert not annotations(run.command("lint", "t.py").text)


def test_the_hook_lints_golden_files_alone(run, request):
    hooks = (request.config.rootpath / ".pre-commit-hooks.yaml").read_text()
    program, *arguments = re.search(r"entry: (.*)", hooks)[1].split()
    assert program == "goldtest"
    run.write(
        {"g/goldtest.toml": "", "g/bad.py": "# CHEKC: x\n", "g/_helper.py": "", "setup.py": ""}
    )
    assert run.command(*arguments, "setup.py", "g/_helper.py").code == 0
    outcome = run.command(*arguments, "setup.py", "g/bad.py")
    assert outcome.code == 1 and "1 mistake in 1 file" in outcome.stdout
