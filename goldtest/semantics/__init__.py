"""What IR means, by an account that owes nothing to TVM: a model, an interpreter, a prover."""
