"""The TVMs that goldtest knows."""

DEFAULT = "apache-tvm"
#: Each one's name, and the package that it is imported as. An earlier one is preferred.
PACKAGES = {DEFAULT: "tvm", "tilelang": "tilelang", "apache-tvm-tirx": "tvm_tirx"}
#: What TVM's package of integer analyses is called, since 0.27 and before.
ARITHMETIC_NAMES = ("sym", "arith")
#: The releases of each that goldtest is tested on.
RELEASES = {
    DEFAULT: "0.26 and 0.27",
    "tilelang": "TileLang 0.1.16",
    "apache-tvm-tirx": "apache-tvm-tirx 0.1.0a4",
}
