# Wrong answers of TVM's integer analyses. The lines hold what TVM says, and the proofs refute it.
arith = getattr(tvm, "sym", None) or tvm.arith
x, z = tirx.Var("x", "int32"), tirx.Var("z", "int32")

def reindexed(index):
    return arith.iter_map_simplify([index], {x: tvm.ir.Range(0, 7)})[0]

# CASE: iterator_map_drops_an_offset
# XFAIL: prove, reason="the 1 is lost when x is reversed", match="at x=0, (1 - x) % 3 is 1"
# PROVE:
# EVAL: reindexed((1 - x) % 3) => x % -3 * -1

# CASE: iterator_map_raises_on_a_difference_of_equals
# XFAIL: *, reason="the scale of x becomes 0, and is divided by", match="ivide by zero"
# EVAL: reindexed(x - x) => 0

# CASE: set_of_a_remainder_has_no_negative_values
def values_of(index):
    found = arith.Analyzer().int_set(index, {x: arith.IntervalSet(0, 7)})
    return found.min_value, found.max_value

# XFAIL: prove, reason="a dividend with an unknown sign is taken for positive", match="is -"
# PROVE:
# EVAL: values_of(tirx.truncmod(x - z, 4)) => (0, 3)

# CASE: bound_of_a_negative_value_cast_to_unsigned
bound = arith.Analyzer().const_int_bound
# XFAIL: prove, reason="the negative part is cut off, where it wraps", match="is 429496729"
# PROVE:
# EVAL: bound(tirx.truncmod(x, 3).astype("uint32")).max_value => 2

# CASE: ramp_is_divided_as_if_it_were_not_negative
simplify = arith.Analyzer().rewrite_simplify
# XFAIL: prove, reason="the lanes may round in different directions", match="at x=-1"
# PROVE:
# EVAL: simplify(tirx.truncdiv(T.Ramp(x, 4, 2), T.Broadcast(2, 2))) => T.Ramp(T.Div(x, 2), 2, 2)
