"""`goldtest reduce`: shrinks a failing test for as long as it shows the same bug."""
