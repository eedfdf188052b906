"""Reads the text that names an agent: a name with options, a path, or a Kaggle agent file."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Any

from envs.agents.export_files import exports_in
from envs.agents.mix import read_mix
from envs.agents.places import locate
from envs.errors import SparringError
from envs.game import Matches
from envs.registry import GAMES, game_of, make_batch
from harnesses.kaggle import ARCHIVE_FILE, ARCHIVE_SUFFIXES, MAIN_FILE
from harnesses.kinds import parse_word

PRETRAINED = "pretrained"
#: A plus starts an option only before `key=`, so a path may hold one.
OPTION_START = re.compile(r"\+(?=[A-Za-z_][\w-]*=)")


def split_name(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the options of text such as `search+budget=200+policy=runs/a`."""
    name, *pairs = OPTION_START.split(text)
    options = (pair.partition("=") for pair in pairs)
    return name, {key.replace("-", "_"): parse_word(value) for key, _, value in options}


def agent_file(agent: object) -> Path | None:
    """The script or archive that `agent` names, itself or as its folder. It may not exist.

    A folder that holds a model, or has a built-in agent's name, never counts, so that naming a
    model or an agent cannot run code by accident.
    """
    if not isinstance(agent, str | os.PathLike):
        return None
    path = locate(agent)
    if not os.path.isdir(path):  # noqa: PTH112 - never raises
        return path if path.name.lower().endswith((".py", *ARCHIVE_SUFFIXES)) else None
    inside = (path / name for name in (ARCHIVE_FILE, MAIN_FILE))
    file = next(filter(os.path.isfile, inside), None)
    if file is None or exports_in(path):
        return None
    game = GAMES[match_env()]
    with make_batch(game.id, 1) as batch:
        return None if agent in (PRETRAINED, *batch.agents, *game.agents()) else file


def has_agent_file(agents: object) -> bool:
    """Whether an agent, or any member of a mix, is someone's program.

    Playing one runs its code, so a stored file may never supply it.
    """
    members = [agents]
    with contextlib.suppress(SparringError):
        members += [member for member, _ in read_mix(agents)]
    return any(map(agent_file, members))


def match_env(preferred: object = None) -> str:
    """`preferred` if its game has an official engine, or else the first env id whose game has."""
    candidates = map(game_of, (preferred, *GAMES))
    return next(game.id for game in candidates if game and game.matches)


def matches_of(env: object) -> Matches:
    if (game := game_of(env)) and game.matches:
        return game.matches()
    raise SparringError(
        f"{env if isinstance(env, str) else 'This env'} has no official engine, and takes no "
        f"--engine, --overage, --inspect or --crosscheck. Those are for games like {match_env()}."
    )
