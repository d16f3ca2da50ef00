"""A follower in a dozen lines: it takes each prompt as a turn, and asks before it acts."""

import bridge
from bridge.delivery import View

with bridge.connect("shout") as follower:
    follower.put_card("about", View("Write here, and I will shout it back."))
    for turn in follower.turns():
        if follower.ask(f"turn-{turn.id}", View(f"Shout “{turn.text}”?"), ["Yes", "No"]) == 0:
            turn.finish(View(turn.text.upper()))
        else:
            turn.finish(View("Then I will keep quiet."))
