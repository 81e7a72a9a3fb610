"""What is done to a request: history, trimming, thinking control, grammar."""
