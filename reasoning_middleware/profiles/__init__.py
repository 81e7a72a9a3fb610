"""What is known of models, servers and hosts, as data with its sources. No other part of the core names one."""
