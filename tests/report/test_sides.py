from goldtest.report import sides


def test_changed_lines_pair_up_and_their_differences_are_cut_out():
    diff = ["--- old", "+++ new", "@@ -1 +1 @@", " keep", "-a = f(1)", "-gone", "+b = f(2)", ""]
    assert sides.rows(diff) == [
        ("head", ["old"], ["new"]),
        ("gap", ["@@ -1 +1 @@"], None),
        ("same", ["keep"], ["keep"]),
        ("changed", ["", "a", " = f(", "1", ")"], ["", "b", " = f(", "2", ")"]),
        ("changed", ["gone"], None),
        ("same", [""], [""]),
    ]
