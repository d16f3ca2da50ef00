"""Takes Telegram's updates to the follower or the feature that each is for."""
