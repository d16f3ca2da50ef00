"""What the leader and its followers share: methods, their results, and views."""
