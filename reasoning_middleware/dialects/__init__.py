"""How models write reasoning and calls, as data."""
