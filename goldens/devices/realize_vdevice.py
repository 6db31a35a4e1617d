# RealizeVDevice spreads device hints through a graph. The two devices are both CPUs, so the
# planned graph runs anywhere, each argument on the device that its type ends up naming.
#
# RUN: relax.RealizeVDevice
# VERIFY: idempotent
# EXEC: llvm


# CASE: shared_value
# COM: The sum is used where it is made, and copied for its use on the other device.
# REF: (a + b) ** 2 - (a + b)
@I.ir_module
class Before:
    I.module_global_infos({"vdevice": [I.vdevice("llvm", 0), I.vdevice("llvm", 1)]})

    @R.function
    def main(a: R.Tensor((2, 3), "float32"), b: R.Tensor((2, 3), "float32")):
        with R.dataflow():
            shared = R.hint_on_device(R.add(a, b), tvm.cpu(0))
            square = R.multiply(shared, shared)
            out = R.subtract(R.to_vdevice(square, "llvm:1"), R.to_vdevice(shared, "llvm:1"))
            R.output(out)
        return out


# EXPECT:
@I.ir_module
class Expected:
    I.module_global_infos({"vdevice": [I.vdevice("llvm", 0), I.vdevice("llvm", 1)]})

    @R.function
    def main(a: R.Tensor((2, 3), "float32", "llvm:0"), b: R.Tensor((2, 3), "float32", "llvm:0")) -> R.Tensor((2, 3), "float32", "llvm:1"):
        with R.dataflow():
            lv: R.Tensor((2, 3), "float32", "llvm:0") = R.add(a, b)
            shared: R.Tensor((2, 3), "float32", "llvm:0") = lv
            square: R.Tensor((2, 3), "float32", "llvm:0") = R.multiply(shared, shared)
            lv3: R.Tensor((2, 3), "float32", "llvm:1") = R.to_vdevice(square, "llvm:1")
            lv4: R.Tensor((2, 3), "float32", "llvm:1") = R.to_vdevice(shared, "llvm:1")
            out: R.Tensor((2, 3), "float32", "llvm:1") = R.subtract(lv3, lv4)
            R.output(out)
        return out


# CASE: tuple
# COM: Each field keeps a device of its own.
# REF: (a + a, b * b)
@I.ir_module
class Before:
    I.module_global_infos({"vdevice": [I.vdevice("llvm", 0), I.vdevice("llvm", 1)]})

    @R.function
    def main(a: R.Tensor((2, 3), "float32"), b: R.Tensor((2, 3), "float32")):
        with R.dataflow():
            first = R.hint_on_device(R.add(a, a), tvm.cpu(0))
            second = R.hint_on_device(R.multiply(b, b), tvm.cpu(1))
            out = (first, second)
            R.output(out)
        return out


# EXPECT:
@I.ir_module
class Expected:
    I.module_global_infos({"vdevice": [I.vdevice("llvm", 0), I.vdevice("llvm", 1)]})

    @R.function
    def main(a: R.Tensor((2, 3), "float32", "llvm:0"), b: R.Tensor((2, 3), "float32", "llvm:1")) -> R.Tuple(R.Tensor((2, 3), "float32", "llvm:0"), R.Tensor((2, 3), "float32", "llvm:1")):
        with R.dataflow():
            lv: R.Tensor((2, 3), "float32", "llvm:0") = R.add(a, a)
            first: R.Tensor((2, 3), "float32", "llvm:0") = lv
            lv2: R.Tensor((2, 3), "float32", "llvm:1") = R.multiply(b, b)
            second: R.Tensor((2, 3), "float32", "llvm:1") = lv2
            out: R.Tuple(R.Tensor((2, 3), "float32", "llvm:0"), R.Tensor((2, 3), "float32", "llvm:1")) = first, second
            R.output(out)
        return out


# CASE: conditional
# COM: A hint in one branch places the arguments, and so the other branch too.
# INPUT: flag=True
# INPUT: flag=False
# REF: a + b if flag else a * b
@I.ir_module
class Before:
    I.module_global_infos({"vdevice": [I.vdevice("llvm", 0), I.vdevice("llvm", 1)]})

    @R.function
    def main(flag: R.Tensor((), "bool"), a: R.Tensor((2, 3), "float32"), b: R.Tensor((2, 3), "float32")):
        if flag:
            out = R.hint_on_device(R.add(a, b), tvm.cpu(1))
        else:
            out = R.multiply(a, b)
        return out


# EXPECT:
@I.ir_module
class Expected:
    I.module_global_infos({"vdevice": [I.vdevice("llvm", 0), I.vdevice("llvm", 1)]})

    @R.function
    def main(flag: R.Tensor((), "bool", "llvm:1"), a: R.Tensor((2, 3), "float32", "llvm:1"), b: R.Tensor((2, 3), "float32", "llvm:1")) -> R.Tensor((2, 3), "float32", "llvm:1"):
        if flag:
            gv: R.Tensor((2, 3), "float32", "llvm:1") = R.add(a, b)
            out_then: R.Tensor((2, 3), "float32", "llvm:1") = gv
            out: R.Tensor((2, 3), "float32", "llvm:1") = out_then
        else:
            out_else: R.Tensor((2, 3), "float32", "llvm:1") = R.multiply(a, b)
            out: R.Tensor((2, 3), "float32", "llvm:1") = out_else
        return out


# CASE: call
# COM: The argument is copied to the device on which the callee works.
# REF: 2 * (a * b)
@I.ir_module
class Before:
    I.module_global_infos({"vdevice": [I.vdevice("llvm", 0), I.vdevice("llvm", 1)]})

    @R.function(private=True)
    def double(x: R.Tensor((2, 3), "float32", "llvm:1")):
        return R.add(x, x)

    @R.function
    def main(a: R.Tensor((2, 3), "float32"), b: R.Tensor((2, 3), "float32")):
        product = R.hint_on_device(R.multiply(a, b), tvm.cpu(0))
        out = Before.double(R.to_vdevice(product, "llvm:1"))
        return out


# EXPECT:
@I.ir_module
class Expected:
    I.module_global_infos({"vdevice": [I.vdevice("llvm", 0), I.vdevice("llvm", 1)]})

    @R.function(private=True)
    def double(x: R.Tensor((2, 3), "float32", "llvm:1")) -> R.Tensor((2, 3), "float32", "llvm:1"):
        gv: R.Tensor((2, 3), "float32", "llvm:1") = R.add(x, x)
        return gv

    @R.function
    def main(a: R.Tensor((2, 3), "float32", "llvm:0"), b: R.Tensor((2, 3), "float32", "llvm:0")) -> R.Tensor((2, 3), "float32", "llvm:1"):
        cls = Expected
        gv: R.Tensor((2, 3), "float32", "llvm:0") = R.multiply(a, b)
        product: R.Tensor((2, 3), "float32", "llvm:0") = gv
        gv2: R.Tensor((2, 3), "float32", "llvm:1") = R.to_vdevice(product, "llvm:1")
        out: R.Tensor((2, 3), "float32", "llvm:1") = cls.double(gv2)
        return out
