"""OpenAI's Responses format: a server's own reply read for markup, and the way round a server that lacks the API."""
