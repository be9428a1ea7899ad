"""One module for each group of rows. Its `measure(runs)` yields them."""
