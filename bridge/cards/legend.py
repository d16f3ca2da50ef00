"""What `/taskcard legend` answers, as Telegram's HTML."""

LEGEND = """\
<b>Costs</b> are list-price estimates, not a bill.
<code>~$1.20</code> every call was seen and priced
<code>≥$1.20</code>, <code>$1.20+</code> at least this much
<code>?</code> unknown, which is not zero

<b>A step</b> on the full card is one model call, with its words and tools.
<code>↻</code> time since the row before
<code>⚡</code> wait for the model's first word
<code>☕</code> time spent idle
<code>⏱</code> the rest, mostly tools
<code>tok/s</code> output tokens a second
<code>↓500 (100)</code> output tokens (reasoning)
<code>Δ</code> growth of the input
<code>↑</code> input that missed the cache
<code>◌</code> all input
<code>|</code> input read from the cache
Its price is the total, then <code>↓ ↑ |</code> as above.
<code>✓</code> a tool that succeeded
<code>•</code> words, or any other tool

<b>The session</b>
<code>ctx</code> how full the context is
<code>tokens</code>, <code>out</code> all input, all output
<code>cache</code>, <code>miss</code> input read from the cache, and the rest
<code>in</code>, <code>write</code>, <code>read</code>, <code>out</code> the cost of plain input, cache writes, \
cache reads and output
<code>partial</code> the total is too low, for the reason given"""
