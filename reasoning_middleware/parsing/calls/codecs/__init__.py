"""One module for each way to write a call's body."""
