"""The menu under /agent, and under a message in no follower's thread: send it to a follower, or start an agent."""
