"""CommunicationMod's messages, from our own test server: live, and read back from a log."""

import io
import json
import queue
import tempfile
from pathlib import Path
from unittest import mock

from envs.errors import SparringError
from evaluation.live.rehearse import Tally, converse
from evaluation.live.slay import log
from evaluation.live.slay.log import replay
from harnesses.slay import bot as bots
from harnesses.slay.characters import CLASSES
from harnesses.slay.commands import is_allowed, items, part
from harnesses.slay.connection import read_lines
from harnesses.slay.server.game import Game
from tests.evaluation.live.playing import game_at, motley, new_bot
from tests.fuzz.cases import Case, File, json_file

NATIVE, BOLDNESS = True, 6
RUNS, MESSAGES_A_SAMPLE = 8, 2
HEURISTICS = {"combat": "heuristic", "macro": "heuristic"}
#: The samples take these in turn.
SETUPS = [
    {"players": HEURISTICS},
    {"players": HEURISTICS | {"combat": "search+budget=8"}},
    {"players": HEURISTICS},
    {"players": {"combat": "pretrained", "macro": "pretrained"}},
    {"players": HEURISTICS, "logged": True},
]


def lines_of(game):
    bot, lines = new_bot(), []

    def speak(line):
        lines.extend([line] if line else [])
        return (bot.on_line(line)[1] if line else bot.on_silence()).command

    converse(game, speak, Tally())
    return [*lines, json.dumps(game.message), json.dumps(game.send("nonsense"))]


def situation(message):
    state = part(message, "game_state")
    fight = part(state, "combat_state")
    monsters = tuple(monster["id"] for monster in items(fight, "monsters")[-1:])
    screen = state.get("screen_type")
    event = part(state, "screen_state").get("event_id")
    cause = state.get("current_action"), fight.get("card_in_play", {}).get("id")
    return (
        screen,
        event,
        monsters if screen == "NONE" else cause,
        screen == "MAP" and state["class"],
    )


def samples():
    seen = set()
    for seed in range(RUNS):
        options = {"old_release": seed % 4 == 3}
        character = list(CLASSES)[seed // 2]
        run = motley(seed, 20 * (seed % 2), final_act=4, character=character)
        game = game_at(run, **options) if seed else Game()
        lines = lines_of(game)
        # From the end, so that a fight is one that is well under way.
        for end in range(len(lines), 0, -1):
            if (key := situation(json.loads(lines[end - 1]))) not in seen:
                setup = SETUPS[len(seen) % len(SETUPS)]
                seen.add(key)
                files = list(map(json_file, lines[max(end - MESSAGES_A_SAMPLE, 0) : end]))
                if setup.get("logged"):
                    records = [{"by": "", "command": "end", "message": f.content} for f in files]
                    files = [File("json", each) for each in (log.FORMAT.stamp, *records)]
                yield Case(setup, files)


def escalate(error):
    """The bot outlives any exception, which must not hide one from the fuzzer."""
    raise error


def check(case):
    data = b"".join(file.to_bytes() + b"\n" for file in case.files)
    with mock.patch.object(bots, "one_line", escalate):
        return (from_a_log if case.setup.get("logged") else live)(data, case.setup["players"])


def live(data, players):
    bot, lines, understood = new_bot(**players), queue.Queue(), True
    read_lines(io.BytesIO(data), "utf-8", lines)
    for line in iter(lines.get, None):
        # After a `wait`, the game says the same again.
        for _ in range(2):
            message, answer = bot.on_line(line)
            command = answer.command or ""
            assert command in ("", "state") or is_allowed(command, message), answer
            assert command.isascii() and command.isprintable(), answer
            if not command.startswith("wait"):
                break
        understood &= not answer.fault
    return understood


def from_a_log(data, players):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "log.jsonl")).write_bytes(data)
        try:
            report = replay(path, lambda: new_bot(**players))
        except SparringError:
            return False
    return not (report.errors or report.fallbacks)
