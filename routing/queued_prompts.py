"""The mark that the leader puts on a prompt which nobody typed just now, such as a script's or a schedule's.

Such a prompt is a turn of its own: it steers nothing, and joins no other message.
"""

from routing.calls import Json

QUEUED_AS = "queued_as"


def is_queued_prompt(message: Json) -> bool:
    return QUEUED_AS in message
