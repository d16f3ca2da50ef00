"""Telegram and JavaScript count text in UTF-16 units, of which an emoji takes two."""


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def well_formed(text: str) -> str:
    """JSON can carry half of an emoji, which nothing could encode. Halves are rejoined, and strays replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
