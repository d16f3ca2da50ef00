"""What the Profile actor does: checks who is calling, admits their work, and routes what comes in."""
