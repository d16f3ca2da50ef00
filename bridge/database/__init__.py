"""SQLite, as the leader's store and the personas' both use it."""
