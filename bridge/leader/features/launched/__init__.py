"""Agents that a launcher runs: what it and the leader tell each other, and their parking, restart and close."""
