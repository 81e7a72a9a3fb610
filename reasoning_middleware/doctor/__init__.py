"""Examines a deployment: what its server does, which options that calls for, and whether they help."""
