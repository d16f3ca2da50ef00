"""What runs in the leader's process. Nothing here imports a follower."""
