"""Wire formats: a server's chunks and bodies as inputs of an exchange, and its outputs in the same format."""
