"""Carries stored work to Telegram: intent, then transport, then outcome, each durable."""
