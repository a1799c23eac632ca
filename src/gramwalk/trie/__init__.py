"""A model's n-grams as arrays, and the kernels that answer questions from them."""
