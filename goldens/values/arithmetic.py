# What TVM's analyzer answers. Each answer is proved as well, since the suite has `prove = true`.
arith = getattr(tvm, "sym", None) or tvm.arith
x, y, n = (tirx.Var(name, "int32") for name in "xyn")

def within(**extents):
    return {globals()[name]: tvm.ir.Range(0, extent) for name, extent in extents.items()}

def knowing(**extents):
    analyzer = arith.Analyzer()
    for variable, extent in within(**extents).items():
        analyzer.bind(variable, extent)
    return analyzer

simplify = knowing().simplify

# CASE: sums_and_products
# EVAL: simplify(x + y - x) => y
# EVAL: simplify(x * 3 + x * 5 - 2 * x) => x * 6
# EVAL: simplify((x + 2) * 3 - 6) => x * 3
# EVAL: simplify(x - (x - 7)) => 7

# CASE: division
# EVAL: simplify((x * 6 + 4) // 2) => x * 3 + 2
# EVAL: simplify(x // 3 // 5) => x // 15
# EVAL: simplify(x // 8 * 8 + x % 8) => x
# EVAL: simplify((x * 12 + y) % 4) => y % 4
# Division towards zero keeps the sign of x, so nothing cancels.
# EVAL: simplify(tirx.truncdiv(x * 4 + 1, 4)) => T.Div(x * 4 + 1, 4)

# CASE: ranges_decide
# EVAL: knowing(y=4).simplify((x * 4 + y) // 4) => x
# EVAL: knowing(y=5).simplify((x * 4 + y) // 4) => y // 4 + x
# EVAL: knowing(x=10).simplify(tirx.min(x, 9)) => x
# EVAL: knowing(x=10).simplify(tirx.Select(x < 10, y, n)) => y
# EVAL: knowing(x=10).simplify(tirx.all(x >= 0, y < 3)) => y < 3

# CASE: conditions
# EVAL: simplify(x + 3 < y + 5) => x < y + 2
# EVAL: simplify(tirx.Not(x < y)) => y <= x
# EVAL: simplify(tirx.all(x < 2, y < 3)) => tirx.And(x < 2, y < 3)
# EVAL: simplify(tirx.any(x < y, y <= x)) => T.bool(True)

# CASE: a_constraint_holds_in_its_scope
analyzer = knowing()

def given(condition, question):
    with analyzer.constraint_scope(condition):
        return analyzer.can_prove(question)

# EVAL: given(x > 4, x * 2 > 9) => True
# EVAL: given(x % 6 == 0, x % 3 == 0) => True
# EVAL: analyzer.can_prove(x * 2 > 9) => False

# CASE: bounds
def ends(bound):
    return bound.min_value, bound.max_value

def residue(expr):
    found = knowing().modular_set(expr)
    return found.coeff, found.base

# EVAL: ends(knowing(x=10, y=4).const_int_bound(x * 4 - y)) => (-3, 36)
# EVAL: ends(knowing().const_int_bound(x % 7)) => (0, 6)
# EVAL: ends(knowing().const_int_bound(tirx.truncmod(x, 7))) => (-6, 6)
# EVAL: residue(x * 12 + y * 18 + 8) => (6, 2)
# EVAL: ends(knowing().int_set(x * 2 + n, {x: arith.IntervalSet(1, 5)})) => (2 + n, 10 + n)
# EVAL: ends(knowing().int_set(9 - x // 2, {x: arith.IntervalSet(0, 7)})) => (6, 9)

# CASE: iterator_maps
# EVAL: arith.iter_map_simplify([x // 4 * 4 + x % 4], within(x=16)) => [x]
# EVAL: arith.iter_map_simplify([(x * 8 + y) // 8, (x * 8 + y) % 8], within(x=3, y=8)) => [(x * 8 + y) // 8, (x * 8 + y) % 8]
# EVAL: len(arith.detect_iter_map([x // 4, x % 4], within(x=16)).indices) => 2
# Two indices that both take all of x are no map.
# EVAL: len(arith.detect_iter_map([x, x], within(x=16), check_level="bijective").indices) => 0
# EVAL: arith.detect_linear_equation(x * 3 + y * n + 2, [x, y]) => [3, n, 2]
