"""The answers of TVM's arithmetic and type inference: records them, and says what they claim."""
