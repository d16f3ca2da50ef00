"""Spend caps."""
