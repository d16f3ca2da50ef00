"""Codex and Gemini count every call only in their OpenTelemetry events, so those are sent to the follower."""
