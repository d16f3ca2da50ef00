"""The launcher: one process on each machine, which keeps the agents that the leader's records name running."""
