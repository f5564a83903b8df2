"""Follows requests through a queue into batches that another thread runs. Usage: serving.py LOGDIR"""

import asyncio
import sys
import time

import xplainer


def generate(request_ids: list[str]) -> None:
    with xplainer.serving(*request_ids):
        xplainer.mark("dequeued")
        with xplainer.span("batch", size=len(request_ids)):
            for _ in range(3):
                time.sleep(0.005)
                xplainer.mark("token")


async def handle(number: int, queue: asyncio.Queue) -> None:
    with xplainer.request(f"r{number}") as request_id:
        with xplainer.span("tokenize"):
            await asyncio.sleep(0.002)
        xplainer.mark("queued")
        await queue.put((request_id, reply := asyncio.Event()))
        await reply.wait()


async def run_batches(queue: asyncio.Queue) -> None:
    while True:
        batch = dict([await queue.get(), await queue.get()])
        await asyncio.to_thread(generate, list(batch))
        for reply in batch.values():
            reply.set()


async def main() -> None:
    queue = asyncio.Queue()
    batcher = asyncio.create_task(run_batches(queue))
    await asyncio.gather(*(handle(number, queue) for number in range(4)))
    batcher.cancel()


with xplainer.Profiler(sys.argv[1]):
    asyncio.run(main())
