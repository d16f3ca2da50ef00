"""Calls to Telegram, to a leader and to the price list."""
