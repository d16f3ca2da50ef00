"""The search-and-read tool."""
