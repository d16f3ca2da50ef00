"""The states that mean something to a card and to the overview. A source may report any other word too."""

ACTIVE, IN_BACKGROUND, IDLE = "active", "working in the background", "idle"
# It has no process until the next message.
PARKED = "parked"
OUT_OF_QUOTA = "waiting for its quota"
AT_WORK = (ACTIVE, IN_BACKGROUND)
# The leader knows these by itself, and they outrank what the agent reports.
WAITING, PAUSED, OFFLINE = "waiting for you", "paused", "offline"
