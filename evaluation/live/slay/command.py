"""The command that CommunicationMod starts, which also replays logs and sets the mod up."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import warnings
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from envs.errors import SparringError
from evaluation.live.slay import config
from evaluation.live.slay.bot import Answer, Bot
from evaluation.live.slay.link import Link
from evaluation.live.slay.log import DEFAULT_FILE, Log, tell
from evaluation.live.slay.mirror import library_path, open_library
from evaluation.live.slay.players import COMBAT, MACRO, load_players
from evaluation.live.slay.replay import replay
from evaluation.live.slay.settings import Request, Settings, full_path, read_request

SUCCESS, CHECK_FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130
STDIN, STDOUT, STDERR = 0, 1, 2
#: In the game's folder, where the mod starts the bot. The second and third profiles put `1_` and
#: `2_` in front, and no message says which profile is open.
SAVED_RUNS = ("saves/*IRONCLAD.autosave", "saves/*IRONCLAD.autosaveBETA")
TRIAL_SECONDS = 60


def has_saved_run() -> bool:
    return any(any(Path().glob(pattern)) for pattern in SAVED_RUNS)


def play(settings: Settings) -> int:
    # From here on a stray print, even a C library's, lands on stderr and is no command.
    commands = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    os.write(commands, b"ready\n")
    library = open_library(settings.library)
    bot = Bot(settings, library, load_players(settings, library), has_saved_run)
    # A reader of its own: Python cannot shut down while a thread is blocked on `sys.stdin`.
    source = os.fdopen(os.dup(STDIN), "rb")
    with closing(Log(settings.log or Path(DEFAULT_FILE), settings.flags())) as log:
        Link(bot, log, commands, settings.timeout).run(source)
    return SUCCESS


def answer_recording(path: Path, settings: Settings) -> int:
    if settings.log and settings.log.resolve() == path.resolve():
        raise SparringError(f"--log and --replay both name {path}. Log to another file.")
    library = open_library(settings.library)
    players = load_players(settings, library)
    with closing(Log(settings.log or Path(os.devnull), settings.flags())) as log:

        def heard(place: str, message: Any, answer: Answer, seconds: float) -> None:
            log.answer(answer, seconds, message=message)
            if answer.fault:
                tell(f"{place}: {answer.by} ({answer.command}): {answer.why}")

        report = replay(path, lambda: Bot(settings, library, players), heard)
    for name, figure in asdict(report).items():
        tell(f"{name.replace('_', ' '):<16}{figure:>8}")
    print(json.dumps(asdict(report)), flush=True)
    return CHECK_FAILED if report.illegal or report.errors else SUCCESS


def bot_command(settings: Settings, python: str = sys.executable) -> list[str]:
    """The words that start the bot from any folder."""
    return [python, str(Path(__file__).resolve().parent), *settings.flags()]


def _try_out(settings: Settings, python: str) -> None:
    """The game would show nothing of a bot that fails to start."""
    words = bot_command(replace(settings, log=Path(os.devnull)), python)
    try:
        trial = subprocess.run(words, input=b"", capture_output=True, timeout=TRIAL_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SparringError(f"{python} cannot run the bot ({error}). Check --python.") from None
    if trial.returncode or trial.stdout != b"ready\n":
        said = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = said.partition("error: ")[2] or "It must be Python 3.7 or newer."
        raise SparringError(f"{python} cannot run the bot, so nothing was written. {cause}")


def set_up_mod(request: Request) -> int:
    settings, python = request.settings, sys.executable
    players = load_players(settings, open_library(settings.library))
    settings = replace(
        settings,
        combat=settings.combat and players[COMBAT].agent,
        macro=settings.macro and players[MACRO].agent,
    )
    if request.python:
        python = str(full_path(shutil.which(request.python) or request.python))
        settings = replace(settings, library=settings.library or library_path())
    _try_out(settings, python)
    path = full_path(request.write_config) if request.write_config else config.default_path()
    written = config.write_config(path, bot_command(settings, python))
    tell(f"Wrote {written['config']}. The bot now starts with the game, which must be restarted.")
    if written["backup"]:
        tell(f"The old file is kept as {written['backup']}.")
    print(json.dumps(written), flush=True)
    return SUCCESS


def main() -> int:
    """As `evaluation.command.run_command` does, which needs tyro and a newer Python."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        request = read_request(sys.argv[1:], os.environ)
        if request.replay:
            return answer_recording(request.replay, request.settings)
        return play(request.settings) if request.write_config is None else set_up_mod(request)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return SUCCESS  # The game has closed.
    except (ValueError, OSError) as error:
        if os.environ.get("SPARRING_TRACEBACK"):
            raise
        with suppress(OSError):
            tell(f"error: {error}")
        return BAD_INPUT
