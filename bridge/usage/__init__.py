"""What every agent on this machine has spent, from their own logs and the leader's record."""
