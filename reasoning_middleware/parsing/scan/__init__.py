"""Finding markers in text that may stop anywhere."""
