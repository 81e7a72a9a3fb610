"""Post-call guardrails read a reply's answer. This shows them the text that we have moved out of it."""
