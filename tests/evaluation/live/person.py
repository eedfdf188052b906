"""A person at the stand-in game, and the companion as the mod starts it."""

import json
import re
import subprocess
from contextlib import contextmanager
from urllib.request import urlopen

from evaluation.companion.__main__ import Flags
from tests.evaluation.live.playing import new_bot, screen_of, tell

TINY_BUDGET = 0.002


def person_plays(game, **settings):
    """What the mod sends while the heuristic clicks, to the end of the run.

    A person cannot send `wait`, so the second look that it brings is never sent.
    """
    person = new_bot(**settings)
    yield game.message
    while not game.over:
        command = tell(person, game.message).command
        before = screen_of(game) if game.message["in_game"] else None
        reply = game.send(command)
        if reply and not (command.startswith("wait") and screen_of(game) == before):
            yield reply


class Mod:
    """The game's end of the pipes."""

    def __init__(self, process):
        self.process = process
        assert process.stdout.readline() == b"ready\n"
        said = next(line for line in process.stderr if b"http://" in line)
        self.address = re.search(r"http://\S+", said.decode())[0]

    def send(self, *messages):
        for each in messages:
            self.process.stdin.write(each if isinstance(each, bytes) else json.dumps(each).encode())
            self.process.stdin.write(b"\n")
        self.process.stdin.flush()

    def news(self, is_wanted):
        news = {"edition": ""}
        while True:
            with urlopen(f"{self.address}news?edition={news['edition']}") as reply:
                if is_wanted(news := json.load(reply)):
                    return news


@contextmanager
def started_companion(folder, words=None):
    """At the end the game closes, and must have been sent nothing but `ready`."""
    words = words or Flags(budget=TINY_BUDGET, port=0, browser=False).mod_command()
    pipe = subprocess.PIPE
    with subprocess.Popen(words, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        yield Mod(process)
        sent, said = process.communicate()
    assert (sent, said, process.returncode) == (b"", b"", 0)
