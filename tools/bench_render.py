"""Times rendering beside bare Python-Markdown, on a typical answer and on the worst inputs under the size limit.

    python -m tools.bench_render

Times are CPU time. Exits 1 if a target is missed.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median

from markdown import Markdown

from bridge.protocol.parts import MAX_VIEW_BYTES, post_parts
from bridge.render import ParseMode, render

TYPICAL_TARGET = 0.002
WORST_TARGET = 1.0
# A rich post is rendered in both forms.
RICH_FACTOR = 2

ANSWER = """\
## What changed

I traced the **timeout** to `fetch_all`, which opened a connection for *every* row. It now borrows one from the pool
in [db.py](/srv/app/db.py#L40), as the [guide](https://example.com/pooling) advises, and NOTES.md says why.

1. Moved the pool into `__init__.py`
   - it is created once, on first use
   - ~~retries~~ are left to the caller
2. Added a test:
   ```python
   def test_one_connection(pool):
       fetch_all(pool, rows=100)
       assert pool.opened == 1
   ```

| Case | Before | After |
|---|--:|--:|
| 100 rows | 4.1 s | 0.2 s |

> The staging database still limits us to 20 connections.

- [x] tests pass
- [ ] deploy

"""

# Each is a beginning, and a piece that is repeated up to the limit.
WORST: dict[ParseMode, list[tuple[str, str]]] = {
    "markdown": [
        *(("", piece) for piece in ("[a](", "[", "]", "![", "[]", "[a](b)", "![a](b", "[a](<", '[a](b "', "[a](()")),
        *(("", piece) for piece in ("[a](http://a.b)", "<http://a", "http://", "a.py ", "a.", "a@", "&", "\\", "\\*")),
        *(("a", piece) for piece in ("*", "*a ", "a* ", "*a* ", "**a*", "*.", "_*", "*a _b ", "~~a", "__a", "__a__ ")),
        *(("a", piece) for piece in ("`", "`a", "` ``", " ", "\t", "\n", "\u0301", "🇺", "👩\u200d", "\na", "|\n")),
        *(("", piece) for piece in (">", "> ", ">\n", ">a\n\n", ">>>a\n", ">a\nb\n", "- ", "-\n", "- a\n", "1.\n")),
        *(("", piece) for piece in ("a\n\n", "*a*\n\n", "[\n\n", "- *a*\n", "# a\n", "---\n", "```\n", "```\na\n")),
        *(("", piece) for piece in ("\ta\n-\n", "[a]:b\n", "a|\n-|\n\n", "|a", "-|")),
        *(("a|b\n-|-\n", piece) for piece in ("a|b\n", "|\n", "a|", "`a`|*b*\n", "*a*|")),
        (f"{'a' * 36}|{'b' * 36}\n-|-\n", "a|b\n"),
        (f"[a]: http://a.b/{'c' * 3000}\n\n", "[a] "),
        ("[a]: b\n\n", "[a]"),
        ("![" * 30_000, "](a)"),
        ("*a " * 40_000, "a* "),
        ("".join("`" * length + "a" for length in range(1, 700)), "a"),
        ("".join(" " * 2 * depth + "- a\n" for depth in range(500)), "a"),
    ],
    "html": [
        *(("", piece) for piece in ("<b>a</b>b", "<b>a<i>b</i></b>", "&lt;", "<a>a.b</a>", "<pre>a</pre>")),
        ("<b>a" * 30_000 + "</b>" * 30_000, "a"),
        ("<a>a" * 30_000 + "</a>" * 30_000, "a"),
        ("<a>a./" * 3000 + "</a>" * 3000, "a"),
    ],
    "plain": [("a", piece) for piece in ("a", " a", "\n", "a.py ", "a.py/", "😀", "\u0301")],
}


def seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return median(times)


def filled(beginning: str, piece: str) -> str:
    return beginning + piece * ((MAX_VIEW_BYTES - len(beginning.encode())) // len(piece.encode()))


def main() -> int:
    bare = Markdown(extensions=["fenced_code", "tables"])
    print(f"{'a typical answer':<20}{'HTML':>12}{'rich and HTML':>16}{'Python-Markdown':>18}")
    typical, rich = [], []
    for size, runs in ((2, 200), (20, 20), (200, 3)):
        source = (ANSWER * 2 * size)[: size * 1024]
        typical.append(seconds(partial(render, source, "markdown"), runs))
        rich.append(seconds(partial(post_parts, source, "markdown"), runs))
        theirs = seconds(partial(bare.convert, source), runs)
        print(f"{f'{size} KiB':<20}{typical[-1] * 1000:>9.2f} ms{rich[-1] * 1000:>13.2f} ms{theirs * 1000:>15.2f} ms")

    worst = [
        (seconds(partial(render, filled(beginning, piece), mode), 1), mode, beginning[:12], piece)
        for mode, shapes in WORST.items()
        for beginning, piece in shapes
    ]
    worst_rich = [
        (seconds(partial(post_parts, filled(beginning, piece), "markdown"), 1), "post", beginning[:12], piece)
        for beginning, piece in WORST["markdown"]
    ]
    for times in (worst, worst_rich):
        print(f"\nthe slowest of {len(times)} hostile inputs of {MAX_VIEW_BYTES // 1024} KiB")
        for took, kind, beginning, piece in sorted(times, reverse=True)[:8]:
            print(f"{took * 1000:>7.0f} ms  {kind:<9} {beginning!r}, then {piece!r} repeated")
    is_html_slow = typical[0] > TYPICAL_TARGET or max(worst)[0] > WORST_TARGET
    is_rich_slow = rich[0] > RICH_FACTOR * TYPICAL_TARGET or max(worst_rich)[0] > RICH_FACTOR * WORST_TARGET
    return int(is_html_slow or is_rich_slow)


if __name__ == "__main__":
    sys.exit(main())
