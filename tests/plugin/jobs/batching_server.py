"""Serves a PyTorch model on loopback, a token a line, until its input ends. Usage: batching_server.py LOGDIR"""

import asyncio
import sys
import time

import torch

import xplainer

BATCH, TOKENS, TOKEN_SECONDS = 4, 4, 0.2

torch.set_num_threads(1)
model = torch.nn.TransformerEncoderLayer(64, 4, 128, batch_first=True).eval()
with torch.inference_mode():
    model(torch.ones(BATCH, 16, 64))  # a first call would keep the server from reading the first requests


def generate(replies: dict[str, asyncio.Queue], loop: asyncio.AbstractEventLoop) -> None:
    with xplainer.serving(*replies), torch.inference_mode():
        xplainer.mark("dequeued")
        with xplainer.span("batch", padding=BATCH - len(replies)):
            state = torch.ones(BATCH, 16, 64)
            for _ in range(TOKENS):
                state = model(state)
                time.sleep(TOKEN_SECONDS)  # as a larger model would take, without needing the cores
                xplainer.mark("token")
                for reply, token in zip(replies.values(), state[:, -1].argmax(1).tolist(), strict=False):
                    loop.call_soon_threadsafe(reply.put_nowait, token)


async def main() -> None:
    waiting = asyncio.Queue()

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while line := await reader.readline():
            with xplainer.request(line.decode().strip(), model="tiny") as request_id:
                xplainer.mark("queued")
                waiting.put_nowait((request_id, reply := asyncio.Queue()))
                for _ in range(TOKENS):
                    writer.write(b"%d\n" % await reply.get())

    async def run_batches() -> None:
        while True:
            batch = [await waiting.get()]
            batch += [waiting.get_nowait() for _ in range(min(BATCH - 1, waiting.qsize()))]
            await asyncio.to_thread(generate, dict(batch), asyncio.get_running_loop())

    batcher = asyncio.create_task(run_batches())
    server = await asyncio.start_server(handle, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    batcher.cancel()


with xplainer.Profiler(sys.argv[1], window=120):
    asyncio.run(main())
