"""What requests and replies both need to know about a message."""
