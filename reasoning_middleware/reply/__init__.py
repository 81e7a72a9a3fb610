"""What is done to a reply: one parser, and the OpenAI shapes around it."""
