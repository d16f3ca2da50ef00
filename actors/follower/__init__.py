"""The actors of a follower's process."""
