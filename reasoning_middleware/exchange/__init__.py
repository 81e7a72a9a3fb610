"""One client request, and the upstream requests that serve it."""
