"""Fetches a small model that calls tools, and serves it on loopback."""
