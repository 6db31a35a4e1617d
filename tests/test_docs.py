"""The examples in the README and under docs/ do what they say."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from goldtest.cli import flags

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/*.md")),
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S)


def test_every_whole_golden_file_passes(run):
    examples = {
        f"{page.stem}_{index}.py": text
        for page in PAGES
        for index, text in enumerate(blocks(page, "python"))
        # These examples need their helper modules, and have tests of their own.
        if page.stem not in ("extending", "tutorial")
        and re.search(r"^(@[TRI]\.|# EVAL:)", text, re.M)
        and "%s" not in text
    }
    run.write(examples)
    out = run.again(".")
    assert {test["file"] for test in out.tests} == set(examples)
    assert len(examples) >= 5
    assert set(out.statuses.values()) == {"PASS"}, out.text


def test_the_readmes_example_is_the_one_that_init_writes(run):
    def code(text):
        return [line for line in text.splitlines() if re.match(r"[^#]|# [A-Z]{3,}:", line)]

    run.command("init", "suite")
    (example,) = blocks(PAGES[0], "python")
    assert code(example) == code((run.folder / "suite/example.py").read_text())


def test_the_readmes_audit_finds_nothing(run):
    (program,) = re.findall(r"^goldtest audit -o found (\S+)$", PAGES[0].read_text(), re.M)
    out = run.command("audit", "-o", "found", str(ROOT / program))
    assert (out.code, out.stdout) == (0, "the first result is 64.0\n"), out.text
    assert "sch.split" in out.stderr


def test_the_tutorial_does_what_it_says(run):
    assert run.follow((ROOT / "docs/tutorial.md").read_text()) >= 5


def test_the_extension_example_runs(run):
    page = ROOT / "docs/extending.md"
    (suite,), (module, golden) = blocks(page, "toml"), blocks(page, "python")
    out = run(golden, files={"goldtest.toml": suite, "_acme.py": module})
    assert out.statuses == {"t": "PASS", "t[acme_cpu]": "UNSUPPORTED"}, out.text


def test_the_python_example_runs():
    (example,) = blocks(ROOT / "docs/cli.md", "python")
    subprocess.run([sys.executable, "-c", example], cwd=ROOT, check=True)


def test_every_suite_file_is_read(run):
    examples = [text for page in PAGES for text in blocks(page, "toml") if "[tool." not in text]
    for index, text in enumerate(examples):
        run.write({f"{index}/goldtest.toml": text, f"{index}/t.py": blocks(PAGES[0], "python")[0]})
    assert run.command("lint", ".").stdout == f"0 mistakes in {len(examples)} files\n"


def test_every_flag_is_documented(capsys):
    with pytest.raises(SystemExit):
        flags.parse(["--help"])
    known = set(re.findall(r"--[a-z][a-z-]+", capsys.readouterr().out)) - {"--help", "--junitxml"}
    assert known <= set(re.findall(r"--[a-z][a-z-]+", (ROOT / "docs/cli.md").read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
