"""From IR to TVMScript that parses back."""
