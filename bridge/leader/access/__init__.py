"""Who is calling, whether they are live, and what they may reach."""
