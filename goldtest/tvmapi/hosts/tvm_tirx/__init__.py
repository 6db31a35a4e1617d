"""apache-tvm-tirx, the base of the next TVM: TIRx alone, under new names."""
