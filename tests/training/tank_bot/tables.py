"""Puts the bot and a server, each on a loopback port of its own, into one event loop."""

import asyncio
import contextlib
import json
import sys
import threading

from websockets.asyncio.server import serve

from harnesses.tank.connection import Address, Client
from harnesses.tank.messages import ServerSettings
from harnesses.tank.server import Server
from tests.training.rounds.trainers import EagerTrainer
from training.rounds.learner import RoundLearner
from training.tank_bot.__main__ import make_player
from training.tank_bot.layouts import ROUND

#: Short rounds, in which no turn is skipped however busy the machine is.
QUICK = {"port": 0, "width": 400, "height": 400, "gun_cooling": 1, "turn_timeout_ms": 100_000}


def open_learner(folder, settings=None, trainer=EagerTrainer, layout=ROUND, **more):
    return RoundLearner(
        layout.spec, folder, settings, env_id=layout.env_id, trainer=trainer, **more
    )


def play(learner, host, secret=None, silence=1000, report=None):
    """`host(listening)` is a server's coroutine. Returns the figures of the bot's rounds."""
    rounds = []

    async def both():
        url = asyncio.get_running_loop().create_future()
        serving = asyncio.create_task(host(url.set_result))
        await asyncio.wait([url, serving], return_when=asyncio.FIRST_COMPLETED)
        client = Client(
            make_player(learner, report or rounds.append),
            "Test",
            Address.find(url.result(), secret),
        )
        await client.play(silence, stopping=lambda: False)
        await serving

    with contextlib.redirect_stdout(sys.stdout), contextlib.redirect_stderr(sys.stderr):
        asyncio.run(both())
    return rounds


def scripted(script):
    """A host that runs `script(socket)` on its first connection."""

    async def host(listening):
        done = asyncio.get_running_loop().create_future()

        async def handle(socket):
            done.set_result(task := asyncio.create_task(script(socket)))
            await asyncio.wait([task])

        async with serve(handle, "127.0.0.1", 0) as listener:
            listening(f"ws://127.0.0.1:{listener.sockets[0].getsockname()[1]}")
            await (await done)

    return host


def replaying(frames, heard, goodbye=True):
    """Sends each text, and waits for the answers that a bot owes. A function is awaited."""

    async def script(socket):
        for frame in frames:
            if callable(frame):
                await frame()
                continue
            await socket.send(frame)
            if json.loads(frame)["type"] in ("ServerHandshake", "GameStartedEventForBot"):
                while (answer := json.loads(await socket.recv()))["type"] == "BotIntent":
                    heard.append(answer)
        # Its answer to a ping comes after it has received all before it.
        reading = asyncio.create_task(read_all(socket))
        await (await socket.ping())
        await socket.close() if goodbye else socket.transport.abort()
        await reading

    async def read_all(socket):
        with contextlib.suppress(Exception):
            async for text in socket:
                heard.append(json.loads(text))

    return scripted(script)


@contextlib.contextmanager
def serving(**settings):
    """The test server on a thread, for a bot in another process. Yields its URL and its rounds."""
    loop, urls, played = asyncio.new_event_loop(), [], []
    listening = threading.Event()
    server = Server(ServerSettings(**QUICK | settings), played.append)
    task = loop.create_task(server.run(lambda url: (urls.append(url), listening.set())))
    thread = threading.Thread(target=loop.run_until_complete, args=(asyncio.wait([task]),))
    thread.start()
    try:
        assert listening.wait(60)
        yield urls[0], played
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()
