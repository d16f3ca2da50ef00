"""Views of a running leader: a page, a terminal screen and metrics. Each is imported on first use."""
