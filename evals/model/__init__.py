"""Fetches SmolLM3-3B, a model that reasons and calls tools, and serves it on loopback."""
