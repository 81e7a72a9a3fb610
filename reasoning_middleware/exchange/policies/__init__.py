"""One file for each policy. They are found here by themselves: `policy.py` says what one can do."""
