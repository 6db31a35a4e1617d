// arithmetic.h has __dp4a.
