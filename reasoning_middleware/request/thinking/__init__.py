"""Thinking control."""
