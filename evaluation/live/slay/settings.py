"""The bot's flags, and the environment variables that stand for four of them."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NoReturn

from envs.errors import SparringError

HIGHEST_ASCENSION = 20
#: The game's seeds are base 35, without the letter O, and fit 64 bits.
SEED_DIGITS = "0123456789ABCDEFGHIJKLMNPQRSTUVWXYZ"
MAX_WAIT_SECONDS = 3600
WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
VARIABLES = ("seed", "ascension", "policy_assets", "stop_after_run")


@dataclass(frozen=True)
class Settings:
    """How the bot plays. Each field is a flag."""

    seed: str | None = None
    ascension: int = 0
    policy_assets: Path | None = None
    stop_after_run: int = 1
    macro: str | None = None
    combat: str | None = None
    seconds: float = 0.7
    timeout: float = 10.0
    log: Path | None = None
    library: Path | None = None

    def flags(self) -> list[str]:
        """The flags that give these settings."""
        changed = [each for each in fields(self) if getattr(self, each.name) != each.default]
        return [f"--{each.name.replace('_', '-')}={getattr(self, each.name)}" for each in changed]


@dataclass(frozen=True)
class Request:
    """What the command line asks for. With no `replay` and no `write_config`, it is to play."""

    settings: Settings
    replay: Path | None
    #: An empty text stands for the mod's own file.
    write_config: str | None
    python: str | None


def _seed(text: str) -> str:
    seed, number = text.upper().replace("O", "0"), 0
    if re.fullmatch("[A-Za-z0-9]{1,13}", text):
        for digit in seed:
            number = number * len(SEED_DIGITS) + SEED_DIGITS.index(digit)
        if number < 2**64:
            return seed
    raise ValueError("Write it as the game shows it: up to 13 letters and digits")


def _ascension(text: str) -> int:
    if re.fullmatch("[0-9]{1,2}", text) and int(text) <= HIGHEST_ASCENSION:
        return int(text)
    raise ValueError(f"Use a whole number from 0 to {HIGHEST_ASCENSION}")


def _runs(text: str) -> int:
    count = WORDS.get(text.lower(), text)
    if re.fullmatch("[0-9]{1,9}", count):
        return int(count)
    raise ValueError("Use the number of runs to play, or 0 never to stop")


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if 0 < seconds <= MAX_WAIT_SECONDS:
        return seconds
    raise ValueError(f"Use a number of seconds above 0, and at most {MAX_WAIT_SECONDS}")


def _text(text: str) -> str:
    if text:
        return text
    raise ValueError("Give it a value, or leave it out")


def full_path(text: str) -> Path:
    """The game starts the bot in its own folder, so a path is made absolute when it is read."""
    try:
        return Path(_text(text)).expanduser().absolute()
    except RuntimeError:
        raise ValueError("Write the home folder out in full") from None


#: For each field of Settings: its reader, its metavar and its help.
OPTIONS: dict[str, tuple[Callable[[str], Any], str, str]] = {
    "seed": (_seed, "SEED", "the seed of a new run, as the game shows it (default: random)"),
    "ascension": (_ascension, "0..20", "the ascension of a new run (default: 0)"),
    "policy_assets": (
        full_path,
        "FOLDER",
        "a folder with combat/ and macro/ exports, or one run or export (default: none)",
    ),
    "stop_after_run": (_runs, "COUNT", "stay idle after so many runs; 0 never does (default: 1)"),
    "macro": (_text, "AGENT", "who plays between fights: pretrained (default), heuristic, a path"),
    "combat": (
        _text,
        "AGENT",
        "who fights: search (default), search+budget=N, pretrained, heuristic, a path",
    ),
    "seconds": (_seconds, "SECONDS", "the longest that a search may take (default: 0.7)"),
    "timeout": (_seconds, "SECONDS", "the silence after which the game is asked (default: 10)"),
    "log": (full_path, "FILE", "where decisions go (default: sparring_bot.jsonl, by the game)"),
    "library": (full_path, "FILE", "the engine's C library (default: the installed one)"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SparringError(f"{message}. See --help.")


def _variable(name: str) -> str:
    return f"BOT_{name.upper()}"


def _parser() -> _Parser:
    parser = _Parser(
        prog="python -m evaluation.live.slay",
        description="Plays Slay the Spire through CommunicationMod, which starts this command. "
        "Set that up with --write-config.",
        allow_abbrev=False,
    )
    for name, (_, metavar, meaning) in OPTIONS.items():
        also = f". Also {_variable(name)}" if name in VARIABLES else ""
        # A bare --stop-after-run reads as its default.
        bare: dict[str, Any] = {"nargs": "?", "const": "1"} if name == "stop_after_run" else {}
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, metavar=metavar, help=meaning + also, **bare)
    job = parser.add_mutually_exclusive_group()
    job.add_argument("--replay", metavar="FILE", help="answer the states of a log or a recording")
    job.add_argument(
        "--write-config",
        metavar="FILE",
        nargs="?",
        const="",
        help="have the mod start the bot, with the other flags given (default: the mod's own file)",
    )
    parser.add_argument("--python", metavar="PATH", help="the Python that --write-config names")
    return parser


def _read(source: str, text: str, reader: Callable[[str], Any]) -> Any:
    try:
        return reader(text.strip())
    except ValueError as error:
        raise SparringError(f"{source} is {text!r}. {error}.") from None


def read_request(argv: Sequence[str], environ: Mapping[str, str]) -> Request:
    """A flag wins over its variable. An empty variable counts as unset."""
    given = _parser().parse_args(argv)
    values = {}
    for name, (reader, _, _) in OPTIONS.items():
        if getattr(given, name) is not None:
            values[name] = _read("--" + name.replace("_", "-"), getattr(given, name), reader)
        elif name in VARIABLES and environ.get(_variable(name), "").strip():
            values[name] = _read(_variable(name), environ[_variable(name)], reader)
    if given.python is not None and given.write_config is None:
        raise SparringError("--python only says what --write-config writes. Give both, or neither.")
    replay = None if given.replay is None else _read("--replay", given.replay, full_path)
    return Request(Settings(**values), replay, given.write_config, given.python)
