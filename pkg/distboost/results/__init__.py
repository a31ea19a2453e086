"""Plain records of fits, and the result classes in front of them."""
