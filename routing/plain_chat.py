"""Makes a thread look like a whole chat, for a program that takes each thread for another conversation."""

from typing import Any

_HIDDEN = ("message_thread_id", "is_topic_message", "is_forum")
_SWITCHED_OFF = ("has_topics_enabled", "allows_users_to_create_topics", "has_topic_sidebar")


def without_threads(shown: Any) -> Any:
    """For any result, a batch of updates among them."""
    if isinstance(shown, list):
        return [without_threads(each) for each in shown]
    if not isinstance(shown, dict):
        return shown
    kept = {key: without_threads(value) for key, value in shown.items() if key not in _HIDDEN}
    # In a forum, a message that replies to nothing names the topic's first.
    if "forum_topic_created" in kept.get("reply_to_message", ()):
        del kept["reply_to_message"]
    return kept | {key: False for key in _SWITCHED_OFF if key in kept}
