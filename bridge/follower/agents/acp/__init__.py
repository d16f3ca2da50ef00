"""The Agent Client Protocol: requests to an agent, and its replies and updates as events."""
