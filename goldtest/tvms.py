"""The TVMs that goldtest knows."""

DEFAULT = "apache-tvm"
#: Each one's name, and the package that it is imported as. An earlier one is preferred.
PACKAGES = {DEFAULT: "tvm", "tilelang": "tilelang", "apache-tvm-tirx": "tvm_tirx"}
#: What TVM's package of integer analyses is called, since 0.27 and before.
ARITHMETIC_NAMES = ("sym", "arith")
