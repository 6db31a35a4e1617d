# Convolution, batch norm and a tuple result on a mobile GPU's back end, against the same model
# on llvm.
#
# RUN: relax.DecomposeOpsForInference
# INPUT: variance=uniform(0.5, 2)


@R.function
def before(
    image: R.Tensor((1, 3, 10, 10), "float32"),
    weight: R.Tensor((4, 3, 3, 3), "float32"),
    gamma: R.Tensor((4,), "float32"),
    beta: R.Tensor((4,), "float32"),
    mean: R.Tensor((4,), "float32"),
    variance: R.Tensor((4,), "float32"),
):
    with R.dataflow():
        features = R.nn.conv2d(image, weight, strides=(2, 2), padding=(1, 1))
        normal = R.nn.batch_norm(features, gamma, beta, mean, variance, axis=1, training=False)
        results = (features, R.nn.relu(normal[0]))
        R.output(results)
    return results


# CASE: here
# EXEC: opencl, rtol=1e-3, atol=1e-3

# CASE: on_a_phone
# COM: goldtest.toml says how to reach one. Until then this is compiled for it, and not run.
# EXEC: adreno, via=rpc, rtol=1e-3, atol=1e-3
