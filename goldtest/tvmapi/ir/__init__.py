"""Questions about IR, and changes to it."""
