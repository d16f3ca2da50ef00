"""Takes the manual's picture of the dashboard, on a month of made-up calls: python -m tools.screenshot_dashboard"""

import random
import sys
import time

from bridge.cards.events import Call
from bridge.sandbox import Ending, Fault
from bridge.sandbox.rig import eventually
from tests.support import StockBot, holding, settled
from tools.measuring import paired_rig
from tools.screenshot import NO_CHROMIUM, PICTURE, find_chromium, new_page, save_side_by_side, shoot

HEIGHT = 940
PRICES = {"large": (3, 15, 0.3), "medium": (1.25, 10, 0.125), "small": (0.25, 2, 0.025)}
# Each agent's models, and the most calls that it makes in a day.
AGENTS = {
    "backend": (["large", "large", "medium"], 9),
    "docs": (["small", "medium"], 6),
    "reviewer": (["large", "medium"], 4),
}


def month_of_calls(dice, models, most):
    for days_ago in reversed(range(30)):
        for _ in range(0 if days_ago % 7 == 6 else dice.randint(1, most)):
            counts = {"input": dice.randint(40_000, 150_000), "cached": 20_000, "output": dice.randint(2000, 9000)}
            yield Call(model=dice.choice(models), cache_write=0, at=time.time() - days_ago * 86_400, **counts)


def stage(rig):
    """One agent works, one asks and one idles, and a stock bot's send has an unknown outcome."""
    rig.list_prices(PRICES)
    dice, agents = random.Random(4), {name: rig.attach(name) for name in AGENTS}
    for name, agent in agents.items():
        agent.report(month_of_calls(dice, *AGENTS[name]))
    rig.call("setBudget", daily=10)
    rig.call("setBudget", name="backend", daily=4)

    rig.bot.inject(Fault("sendMessage", Ending.RESET, when=holding("lost")))
    StockBot.add(rig, "nightly-build").attempt("sendMessage", text="lost")
    agents["reviewer"].call("askQuestion", id="merge", text="Merge?", options=["Yes"], timeout=0)
    rig.owner.say(rig.chat, "Run the tests.", agents["backend"].target.thread_id)
    next(agents["backend"].turns())
    settled(rig)

    # Back to Telegram's own rates, for the chat's budget to show.
    rig.configure("default", rig.bot)
    rig.operator.call_leader("reload", may_wait=True)
    agents["docs"].call("sendPost", text="Done.")
    eventually(lambda: [chat["rate"] for chat in rig.call("getStatus")["chats"]] == [1])


def main():
    if not find_chromium():
        sys.exit(NO_CHROMIUM)
    with paired_rig() as rig, new_page(device_scale_factor=1.25, locale="en-GB") as page:
        stage(rig)
        page.goto(rig.operator.call_leader("dashboard", may_wait=True)["url"])
        page.wait_for_selector("figure")
        wide = shoot(page, 1080, HEIGHT)
        page.emulate_media(color_scheme="dark")
        save_side_by_side(page, [wide, shoot(page, 380, HEIGHT)], PICTURE.with_name("dashboard.png"))


if __name__ == "__main__":
    main()
