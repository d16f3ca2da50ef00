"""Follows a LingTai agent through the files in its folder."""
