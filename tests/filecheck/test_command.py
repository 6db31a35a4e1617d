import pytest

from goldtest.cli.filecheck import main

TEXT = "".join(f"row{n}\n" for n in range(1, 41))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--match-ful-lines"], "did you mean '--match-full-lines'?"),
        (["--check-prefix"], "needs a value"),
        (["--check-prefix=A,B"], "--check-prefixes"),
        (["--dump-input=sometimes"], "does not take 'sometimes'"),
        (["--dump-input-context=x"], "number of lines"),
        (["--input-file", "missing.txt"], "cannot read missing.txt"),
        (["-D", "X=1"], "no space"),
        (["-D#N=M"], "'M' is not defined"),
        (["--implicit-check-not={{(}}"], "'(' has no ')'"),
        (["second.txt"], "one check file"),
    ],
)
def test_bad_usage(filecheck, capsys, flags, said):
    assert filecheck("CHECK: a\n", "a", *flags) == 2
    assert said in capsys.readouterr().err


def test_input_file_replaces_stdin(filecheck, tmp_path):
    (tmp_path / "input").write_text("b")
    assert filecheck("CHECK: b\n", "a", "--input-file", str(tmp_path / "input")) == 0


@pytest.mark.parametrize(
    ("flags", "lines"),
    [
        ([], 3),
        (["--dump-input=never"], 0),
        (["--dump-input=always"], 40),
        (["-dump-input-context", "9"], 10),
    ],
)
def test_how_much_input_is_shown(filecheck, capsys, flags, lines):
    assert filecheck("CHECK: zzz\n", TEXT, *flags) == 1
    assert capsys.readouterr().err.count("| row") == lines


def test_verbose_from_the_environment_shows_matches(filecheck, capsys, monkeypatch):
    monkeypatch.setenv("FILECHECK_OPTS", "-v --color")
    assert filecheck("CHECK: row20\n", TEXT) == 0
    assert "20 | row20\n     ^^^^^ CHECK of line 1\n" in capsys.readouterr().err


@pytest.mark.parametrize(("flag", "said"), [("--help", "--allow-empty"), ("-version", "LLVM 19")])
def test_flags_that_need_no_file(capsys, flag, said):
    assert main([flag]) == 0
    assert said in capsys.readouterr().out
