"""From TVMScript to IR."""
