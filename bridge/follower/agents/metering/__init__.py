"""What an agent has spent: counted, checked against a second source, and reported to the leader."""
