"""Detection heads, each with its loss and decoding."""
