"""Exit statuses that are easy to get wrong. Those of AS_LLVM are what LLVM 19 gives."""

import pytest

AS_LLVM = [
    # The longest alternative wins, and the next check starts after it.
    (1, "CHECK: {{a|ab}}\nCHECK: b\n", "ab"),
    (0, "CHECK: [[V:a|ab]]\nCHECK: <[[V]]>\n", "ab <ab>"),
    (0, "CHECK: [[V:a|ab]][[W:b?c]]\nCHECK: <[[V]]>\n", "abc <ab>"),
    (0, "CHECK: [[V:a?]][[W:(ab)?]]\nCHECK: <[[W]]>\n", "ab <ab>"),
    (0, "CHECK: [[V:[a-z]+]] [[V]]!\nCHECK: <[[V]]>\n", "ab b! <b>"),
    (1, "CHECK: [[V:a]] [[V]]\n", "a A", "--ignore-case"),
    (0, "CHECK: {{[^a]}}X\n", "Ax bx", "--ignore-case"),
    (1, "CHECK: {{[^a]}}X\n", "Ax", "--ignore-case"),
    (1, "CHECK: a{{.}}b\n", "aéb"),
    (0, "CHECK: a{{..}}b\n", "aéb"),
    (0, "CHECK: a{{.}}b\n", b"a\xffb"),
    (1, "CHECK: é\n", "É", "--ignore-case"),
    (0, "CHECK: {{[[:<:]]in[[:>:]]}}\n", "int in"),
    (1, "CHECK: {{[[:<:]]in[[:>:]]}}\n", "int min"),
    (0, "CHECK: {{^[]a-]+[[:punct:]][\\\\d]$}}\n", "]-a!\\"),
    (0, "CHECK: x{{(ab){2,3}x}}\n", "xabx xababx"),
    (1, "CHECK: x{{(ab){2,3}x}}\n", "xabx xababababx"),
    (2, "CHECK: {{a{2}}}\n", "aa"),
    (2, "CHECK: {{a|}}\n", "a"),
    (2, "CHECK: {{a.*?b}}\n", "ab"),
    (2, "CHECK: {{(?:a)}}\n", "a"),
    (2, "CHECK: {{[z-a]}}\n", "a"),
    (0, "CHECK: " + "{{(a)}}" * 8 + "[[V:b]][[V]]\n", "a" * 8 + "bb"),
    (2, "CHECK: " + "{{(a)}}" * 9 + "[[V:b]][[V]]\n", "a" * 9 + "bb"),
    (1, "CHECK: a[[V:x*]]\nCHECK: [[V]]\n", "ab"),
    # Order and bounds.
    (1, "CHECK-NOT: [[V]]\nCHECK: = [[V:a]]\n", "a = a"),
    (0, "CHECK-NOT: [[V]]\nCHECK: = [[V:a]]\n", "b = a"),
    (1, "CHECK: f\nCHECK-LABEL: f\n", "f f"),
    (0, "CHECK-DAG: ab\nCHECK-DAG: bc\n", "abc", "--allow-deprecated-dag-overlap"),
    (1, "CHECK-DAG: b\nCHECK-DAG: {{a.*}}\n", "a b"),
    (0, "CHECK: a\r\nCHECK-EMPTY:\r\nCHECK-NEXT: b{{$}}\r\n", "a\r\n\r\nb\r\n"),
    (0, "CHECK: a\nCHECK-NEXT: b\n", "a\rb"),
    (2, "CHECK: a\nCHECK-EMPTY:", "a\n\n"),
    (1, "CHECK: a\nCHECK: c\n", "a b c", "--implicit-check-not", "b"),
    (0, "CHECK-DAG: a\nCHECK: c\n", "a b c", "--implicit-check-not=b"),
    (1, "nothing\n", "b", "--implicit-check-not=b"),
    (0, "CHECK{LITERAL}: [[a]]\n", "x [[a]]", "--match-full-lines"),
    (1, "CHECK: a\n", "a", "--match-full-lines", "--strict-whitespace"),
    (1, "CHECK: [[V:a]]\nCHECK-LABEL: f\nCHECK: [[V]]\n", "a f a", "--enable-var-scope"),
    (0, "CHECK: [[$V:a]]\nCHECK-LABEL: f\nCHECK: [[$V]]\n", "a f a", "--enable-var-scope"),
    # Numbers.
    (0, "CHECK: [[#N:]]\nCHECK: [[#mul(N,2)-1]] [[#%#.4x,max(N,1)]]\n", "10 19 0x000a"),
    (0, "CHECK: [[#%d,div(-7,2)]] [[#010]] [[#0b11]]\n", "-3 8 3"),
    (1, "CHECK: [[#%.3u,]]\n", "12"),
    (1, "CHECK: [[#N:]]\nCHECK-NOT: [[#N-2]]\n", "1 a"),
    (1, "CHECK-NOT: [[#div(1,0)]]\n", "a"),
    (1, "CHECK: [[#%#x,N:]]\nCHECK: [[#%d,N]]\n", "0X1F 31", "--ignore-case"),
    (2, "CHECK: [[#N:]] [[#N]]\n", "1 1"),
    (2, "CHECK: [[#%x,A:]] [[#B:]]\nCHECK: [[#A+B]]\n", "1 1 2"),
    (2, "CHECK: [[N:1]]\nCHECK: [[#N:]]\n", "1 1"),
    (0, "\nCHECK: [[@LINE+1]] [[# @LINE - 1]]\n", "3 1"),
    # Flags and prefixes.
    (0, "CHECK: [[X]] [[#M]]\n", "a.b 1f", "-DX=a.b", "-DX=c", "-D#N=30", "-D#%x,M=N+1"),
    (1, "CHECK: [[X]]\n", "axb", "-DX=a.b"),
    (1, "CHECK: [[#X]]\n", "1", "-DX=1"),
    (2, "CHECK-LABEL: [[X]]\n", "1", "-DX=1"),
    (2, "CHECK: a\n", "a", "-DX"),
    (0, "A: a\nB: b\n", "a b", "-check-prefix", "A", "-check-prefix=B"),
    (2, "RUN: a\n", "a", "--check-prefix=RUN"),
    (1, "CHECK: a\nCOM: CHECK: z\n", "a", "--comment-prefixes=SKIP"),
    (1, "CHECK: A\n", "a", "--ignore-case=false"),
    (0, "CHECK: a\nCHECK-CUDA-NEXT: z\nCHECK2: z\nCHECK-32: z\nMYCHECK: z\ncheck:\n", "a"),
    (0, "# RUN: x --check-prefix=CHECKS\n# CHECK: a\n# CHECKS-NEXT: z\n# Check this\n", "a"),
]

# LLVM passes each of these, as a rule by checking less than the author meant.
REFUSED = [
    ("CHECK-NOT: {{\\d+}}\n", "12", "'\\d' is not supported"),
    ("CHECK-NOT: {{[\\w.]}}\n", "a", "'\\w' is not supported"),
    ("CHECK-NOT: {{a{,2}b}}\n", "ab", "'{,n}' is not supported"),
    ("CHECK: {{(a)\\1}}\n", "aa", "'\\1' is not supported"),
    ("CHECK: {{[[.a.]]}}\n", "a", "collating elements"),
    ("CHECK-NOT: a{{($|b){2} }}x\n", "a", "anchor under a repeat"),
    ("CHECK-NOT: [[V:^a]][[V]]\n", "aa", "holds an anchor"),
    ("CHECK: a[[V:x*]]\nCHECK-NOT: [[V]]\n", "ab", "empty variables"),
    ("CHECK: a\n# CHECK-LABLE: z\n", "a", "'CHECK-LABEL:'"),
    ("CHECK: a\n# CHECK-next: z\n", "a", "'CHECK-NEXT:'"),
    ("CHECK: a\n# CHECK NEXT: z\n", "a", "'CHECK-NEXT:'"),
    ("CHECK: a\n# CHECKNOT: a\n", "a", "'CHECK-NOT:'"),
    ("CHECK: a\n// CHECK-SAME z\n", "a", "'CHECK-SAME:'"),
    ("CHECK: a\nx = 1  # CHEK-DAG: z\n", "a", "'CHECK-DAG:'"),
    ("CHECK: a\n; CHECK-COUNT2: z\n", "a", "'CHECK-COUNT-2:'"),
    ("CHECK: a\n# CHECK-COUNT: z\n", "a", "'CHECK-COUNT-<n>:'"),
    ("CHECK: a\n# CHECK-LITERAL: z\n", "a", "'CHECK{LITERAL}:'"),
]


@pytest.mark.parametrize("case", AS_LLVM)
def test_status_is_llvms(filecheck, case):
    status, *arguments = case
    assert filecheck(*arguments) == status


@pytest.mark.parametrize(("checks", "text", "named"), REFUSED)
def test_refusal_names_its_cause(filecheck, capsys, checks, text, named):
    assert filecheck(checks, text) != 0
    assert named in capsys.readouterr().err


def test_implicit_pattern_has_its_blanks_collapsed_like_the_input(filecheck):
    assert filecheck("CHECK: a\n", "a b  c", "--implicit-check-not=b  c") == 1


def test_match_is_leftmost_where_llvm_starts_late(filecheck):
    assert filecheck("CHECK: [[V:a*|b]]c\nCHECK: <[[V]]>\n", "bc <b>") == 0


def test_word_boundary_may_touch_another_anchor_unlike_in_llvm(filecheck):
    assert filecheck("CHECK: {{[[:<:]][[:<:]]a}}\n", "a") == 0
