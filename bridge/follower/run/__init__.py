"""`threadline run`: a proxy that leads one program's calls to Telegram's host to the leader instead."""
