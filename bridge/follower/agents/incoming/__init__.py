"""From the thread's messages to turns, commands and prompts."""
