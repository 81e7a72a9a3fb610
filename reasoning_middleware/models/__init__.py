"""What is known about models and hosts, by name."""
