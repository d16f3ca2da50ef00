"""The Bot API, as a program that knows nothing of Threadline calls it."""
