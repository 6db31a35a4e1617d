"""`goldtest reduce`: joins the reducer to golden files, and to the workers that run them."""
