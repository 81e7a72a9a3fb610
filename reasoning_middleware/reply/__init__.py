"""OpenAI replies, whole or streamed: read into pieces, and written from pieces."""
