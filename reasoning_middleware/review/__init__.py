"""What an operator makes of recorded turns: a replay, a story of one turn, and a report."""
