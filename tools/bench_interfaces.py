"""Times what users do, through Python, the commands, MCP and the chat, small and large. Pacing is lifted.

python -m tools.bench_interfaces
"""

import asyncio
import os
import random
import statistics
import sys
import time
from functools import partial

from mcp import Client, StdioServerParameters

import bridge
from bridge.delivery import View, send_view
from bridge.sandbox.rig import COMMAND, eventually
from tools.measuring import in_own_process, median_ms, paired_rig, show

SENTENCES = ("The **{}** step failed. ", "See `{}.py`. ", "[Run {}](https://example.org) passed.\n\n", "- item {}\n")
ECHO = """
import bridge
from bridge.delivery import View
for turn in bridge.connect("echo").turns():
    turn.finish(View(turn.text))
"""


def markdown(size):
    """New text at each call, so that no cache can help."""
    pieces = (random.choice(SENTENCES).format(random.getrandbits(24)) for _ in range(size // 10))
    return "".join(pieces)[:size]


def texts(runs):
    """A label, and a new text for each run. The large ones get fewer runs."""
    return [
        ("200 bytes", [markdown(200) for _ in range(runs)]),
        ("100 KB", [markdown(100_000) for _ in range(5)]),
    ]


def show_median(what, function, inputs):
    remaining = iter(inputs)
    show(what, f"{median_ms(lambda: function(next(remaining)), len(inputs)):.1f} ms")


def time_python(home):
    os.environ["THREADLINE_HOME"] = home
    with bridge.connect("python") as follower:
        for label, inputs in texts(500):
            show_median(
                f"Python send_view, {label}", lambda text: send_view(View(text, "markdown")).value.target, inputs
            )
        cards = [View(markdown(200), "markdown") for _ in range(500)]
        show_median("Python put_card", partial(follower.put_card, "card"), cards)


def time_commands(rig):
    def run(*args, stdin=""):
        rig.run(*args, stdin=stdin).check_returncode()

    for label, inputs in texts(15):
        show_median(f"threadline send, {label}", lambda text: run("send", "--markdown", "-", stdin=text), inputs)
    show_median("threadline card", partial(run, "card"), [str(number) for number in range(15)])
    for command in ("inspect", "--help"):
        show_median(f"threadline {command}", run, [command] * 15)


async def time_mcp(environment):
    async def show_tool(what, tool, inputs):
        seconds = []
        for text in inputs:
            began = time.perf_counter()
            result = await client.call_tool(tool, {"text": text})
            seconds.append(time.perf_counter() - began)
            if result.is_error:
                raise RuntimeError(result.content)
        show(what, f"{1000 * statistics.median(seconds):.1f} ms")

    server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", "--name", "mcp"], env=environment)
    started = time.perf_counter()
    async with Client(server) as client:
        show("MCP server, start", f"{1000 * (time.perf_counter() - started):.0f} ms")
        for label, inputs in texts(200):
            await show_tool(f"MCP send_message, {label}", "send_message", inputs)
        await show_tool("MCP set_card", "set_card", [markdown(200) for _ in range(200)])


def run_mcp(environment):
    asyncio.run(time_mcp(environment))


def time_chat(rig):
    def exchange(thread, text):
        before = len(rig.chat.sent_by_bots(thread))
        rig.owner.say(rig.chat, text, thread)
        rig.sandbox.wait_for(lambda: len(rig.chat.sent_by_bots(thread)) > before)

    rig.spawn(sys.executable, "-c", ECHO)
    thread = eventually(lambda: rig.chat.thread_named("echo"))
    for size in (200, 4000):
        prompts = [random.randbytes(size // 2).hex() for _ in range(100)]
        show_median(f"Chat, a prompt of {size} bytes to its echo", partial(exchange, thread), prompts)
    for command in ("/usage", "/budget"):
        show_median(f"Chat, {command}", partial(exchange, thread), [command] * 30)


def main():
    with paired_rig() as rig:
        time_chat(rig)
        in_own_process(time_python, str(rig.home.state))
        time_commands(rig)
        in_own_process(run_mcp, rig.environment)


if __name__ == "__main__":
    main()
