"""Small rules for putting other people's text into a message."""


def well_formed(text: str) -> str:
    """JavaScript agents can cut a chunk in the middle of an emoji. Halves are rejoined, and strays replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def one_line(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"
