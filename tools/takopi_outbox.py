"""Plays a load through takopi's own Telegram client, on its default rates. `bench_flood` runs it in takopi's Python."""

import asyncio
import json
import sys
import time

import httpx
from takopi.telegram.client import TelegramClient


async def play(job):
    async def to_sandbox(request):
        """takopi has no setting for the API's address."""
        request.url = httpx.URL(job["url"]).copy_with(path=request.url.path)

    client = TelegramClient(job["token"], http_client=httpx.AsyncClient(event_hooks={"request": [to_sandbox]}))
    sends = []
    for at, agent, text in job["events"]:
        await asyncio.sleep(job["began"] + at - time.monotonic())
        if text.startswith("card"):
            # As takopi updates its own progress message.
            await client.edit_message_text(job["chat_id"], job["cards"][agent], text, wait=False)
        else:
            send = client.send_message(job["chat_id"], text, message_thread_id=job["threads"][agent])
            sends.append(asyncio.create_task(send))
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(play(json.load(sys.stdin)))
