"""Text as a person might type it into Telegram, marks and all."""

from hypothesis import strategies as st

MARKS = ("**", "__", "~~", "||")

_words = st.text("xyé😀", min_size=1, max_size=3)
_pieces = st.sampled_from([*MARKS, *MARKS, " ", "\n", "`code`", "[label](https://example.com/a)", "\n```py\nx\n```"])
# A word stands between any two marks, since an entity does not say which of two at one place came first.
well_marked = st.lists(st.tuples(_pieces, _words).map("".join), max_size=12).map(lambda parts: "x" + "".join(parts))
