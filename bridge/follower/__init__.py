"""What runs in a follower's process. Nothing here imports the leader."""
