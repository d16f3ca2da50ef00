"""Followers' reports, and the task cards that are drawn from them."""
