"""A loopback relay in front of the model server. It counts what each item costs, and never pays twice."""
