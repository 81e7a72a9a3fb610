"""OpenAI's Responses format: a request and its replies, to the exchange's chat format and back."""
