"""Task cards: sources send events, `fold` adds them up, and `layout` draws the result."""
