"""The follower's side: finding the leader, calling it across restarts, and holding an attachment."""
