# The types that Relax infers. Each is held against the interpreter's result as well.
n, m = tirx.Var("n", "int64"), tirx.Var("m", "int64")

def tensor(*shape, dtype="float32"):
    return relax.Var("x", R.Tensor(shape, dtype))

def type_of(call):
    return relax.BlockBuilder().normalize(call).ty

# CASE: broadcasting
# EVAL: type_of(R.add(tensor(3, 1), tensor(5))) => R.Tensor((3, 5), dtype="float32")
# EVAL: type_of(R.less(tensor(n, 1), tensor(1, m))) => R.Tensor((n, m), dtype="bool")
# EVAL: type_of(R.multiply(tensor(n), tensor(m))) => R.Tensor(dtype="float32", ndim=1)
# EVAL: type_of(R.add(tensor(3), tensor(5))) => raises not broadcastable
# EVAL: type_of(R.add(tensor(3), tensor(3, dtype="int32"))) => raises TypeError: Binary operators must have the same datatype for both operands.

# CASE: products
# EVAL: type_of(R.matmul(tensor(n, 4), tensor(4, m))) => R.Tensor((n, m), dtype="float32")
# EVAL: type_of(R.matmul(tensor(4), tensor(2, 4, 3))) => R.Tensor((2, 3), dtype="float32")
# EVAL: type_of(R.matmul(tensor(2, 4, dtype="int8"), tensor(4, 3, dtype="int8"), "int32")) => R.Tensor((2, 3), dtype="int32")
# EVAL: type_of(R.matmul(tensor(2, 4), tensor(5, 3))) => raises ValueError: Matmul requires the reduction length of the operands to be equal.

# CASE: reductions
# EVAL: type_of(R.sum(tensor(n, 3, 5), axis=[0, -1])) => R.Tensor((3,), dtype="float32")
# EVAL: type_of(R.max(tensor(n, 3), axis=1, keepdims=True)) => R.Tensor((n, 1), dtype="float32")
# EVAL: type_of(R.argmin(tensor(2, 3), axis=0)) => R.Tensor((3,), dtype="int64")
# EVAL: type_of(R.cumsum(tensor(n, 3))) => R.Tensor((n * 3,), dtype="float32")

# CASE: moving_elements
# EVAL: type_of(R.reshape(tensor(n, 6), (-1, 3))) => R.Tensor((n * 2, 3), dtype="float32")
# EVAL: type_of(R.permute_dims(tensor(n, 2, m), [2, 0, 1])) => R.Tensor((m, n, 2), dtype="float32")
# EVAL: type_of(R.concat([tensor(n, 2), tensor(m, 2)])) => R.Tensor((n + m, 2), dtype="float32")
# EVAL: type_of(R.split(tensor(7, n), 2)) => R.Tuple(R.Tensor((4, n), dtype="float32"), R.Tensor((3, n), dtype="float32"))
# EVAL: type_of(R.take(tensor(4, 10), tensor(n, dtype="int64"), axis=1)) => R.Tensor((4, n), dtype="float32")
# EVAL: type_of(R.strided_slice(tensor(10), [0], [8], [1], [-3])) => R.Tensor((3,), dtype="float32")
# EVAL: type_of(R.take(tensor(4, 10), tensor(6, dtype="int64"), axis=2)) => raises axis 2 is out of range

# CASE: windows
# EVAL: type_of(R.nn.conv2d(tensor(n, 3, 9, 9), tensor(4, 3, 3, 3), strides=2, padding=1)) => R.Tensor((n, 4, 5, 5), dtype="float32")
# EVAL: type_of(R.nn.conv1d(tensor(1, 2, n), tensor(5, 2, 2), dilation=2)) => R.Tensor((1, 5, n - 2), dtype="float32")
# EVAL: type_of(R.nn.max_pool2d(tensor(1, 2, 7, 7), 2, 2, ceil_mode=True)) => R.Tensor((1, 2, 4, 4), dtype="float32")
# EVAL: type_of(R.nn.pad(tensor(n, 3), [1, 2, 0, 4])) => R.Tensor((n + 3, 7), dtype="float32")
