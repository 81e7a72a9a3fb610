"""Parser events as OpenAI replies, whole or streamed."""
