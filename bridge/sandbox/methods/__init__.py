"""The Bot API's methods. Each public function of these modules is the method of its name.

It checks its parameters in Telegram's order. One that returns nothing is answered with `true`.
"""

from collections.abc import Callable
from inspect import getmembers, isfunction

from bridge.sandbox.bots import Bot
from bridge.sandbox.methods import account, changing, copying, members, polls, sending, sharing, topics
from bridge.sandbox.params import Params

_FUNCTIONS: dict[str, Callable[[Bot, Params], object]] = {
    name: function
    for module in (account, changing, copying, members, polls, sending, sharing, topics)
    for name, function in getmembers(module, isfunction)
    if function.__module__ == module.__name__ and not name.startswith("_")
}
# By lower-case name, as in `sendmessage`.
METHODS = {name.replace("_", ""): method for name, method in (_FUNCTIONS | sending.MEDIA_METHODS).items()}
