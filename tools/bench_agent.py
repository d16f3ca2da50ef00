"""How soon a short text and a tap reach an agent, counted from when Telegram has them.

python -m tools.bench_agent [RUNS]
"""

import statistics
import sys
import time

from bridge.follower.agents.incoming.gestures import WINDOW_SECONDS
from bridge.sandbox.rig import COMMAND, eventually
from tools.measuring import paired_rig, percentile, show

AGENT = (sys.executable, "-m", "bridge.sandbox.scripted_agent")
TEXT_LIMIT_MS, TAP_LIMIT_MS = 350, 50
# Lets the last turn's reaction and card go out, as they would have before a person wrote again.
REST_SECONDS = 0.7


def measure(rig, runs):
    """The agent answers with its own reading of the clock, so the way back is not counted."""
    follower = rig.spawn(*COMMAND, "follower", "--name", "bench", "--", *AGENT)
    eventually(lambda: "is ready" in rig.output_of(follower), 60)
    chat, thread = rig.chat, rig.chat.thread_named("bench")

    def first_after(prompt, key, words=""):
        def find():
            newer = (each for each in chat.sent_by_bots(thread) if each["message_id"] > prompt["message_id"])
            return next((each for each in newer if key in each and words in each["text"]), None)

        return rig.sandbox.wait_for(find)

    def milliseconds(began, prompt):
        return 1000 * (float(first_after(prompt, "reply_to_message")["text"]) - began)

    texts, taps = [], []
    for _ in range(runs):
        time.sleep(REST_SECONDS)
        texts.append(milliseconds(time.time(), rig.owner.say(chat, "!clock", thread)))
        prompt = rig.owner.say(chat, "!clock approved", thread)
        # The list of waiting prompts has buttons too, and may appear first.
        question = first_after(prompt, "reply_markup", "Allow this?")
        time.sleep(REST_SECONDS)
        began = time.time()
        rig.owner.tap(chat, question, "Allow")
        taps.append(milliseconds(began, prompt))
    return texts, taps


def report(what, times, limit):
    high = percentile(times, 0.95)
    show(what, f"median {statistics.median(times):.0f} ms, p95 {high:.0f} ms, worst {max(times):.0f} ms; limit {limit}")
    return high <= limit


def main(runs):
    with paired_rig() as rig:
        texts, taps = measure(rig, runs)
    is_text_fast = report(f"A short text, with its {1000 * WINDOW_SECONDS:.0f} ms window", texts, TEXT_LIMIT_MS)
    is_tap_fast = report("A tap on Allow", taps, TAP_LIMIT_MS)
    return 0 if is_text_fast and is_tap_fast else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 30))
