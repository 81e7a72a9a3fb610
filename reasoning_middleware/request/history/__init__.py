"""The messages of a request: old reasoning, signatures and length."""
