"""The actors of the leader's process."""
