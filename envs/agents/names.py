"""Reads the text that names an agent: a name with options, a path, or someone's program."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from glob import escape
from itertools import islice
from pathlib import Path
from typing import Any

from envs.agents.export_files import exports_in
from envs.agents.mix import is_function_name, read_mix
from envs.agents.places import locate
from envs.batch import SEARCH
from envs.errors import SparringError
from envs.game import Game, Matches
from envs.registry import GAMES, game_of, make_batch
from harnesses.kaggle import find_agent_file
from harnesses.kinds import parse_word
from harnesses.tank.booter import find_bot_folder

PRETRAINED = "pretrained"
#: A plus starts an option only before `key=`, so a path may hold one.
OPTION_START = re.compile(r"\+(?=[A-Za-z_][\w-]*=)")
#: Each game's `Programs.find`. They are listed here so that reading a name loads no game.
FINDERS = (find_agent_file, find_bot_folder)


def split_name(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the options of text such as `search+budget=200+policy=runs/a`."""
    name, *pairs = OPTION_START.split(text)
    options = (pair.partition("=") for pair in pairs)
    return name, {key.replace("-", "_"): parse_word(value) for key, _, value in options}


def agent_file(agent: object) -> Path | None:
    """The file or folder of the bot for a real game that `agent` names. It may not exist.

    A folder that holds a model, or has the name of one of that game's own agents, never counts, so
    that naming a model or an agent cannot run code by accident.
    """
    if not isinstance(agent, str | os.PathLike):
        return None
    written = split_path(agent)[0]
    found = next(filter(None, (find(locate(written)) for find in FINDERS)), None)
    if found is None or exports_in(locate(written)):
        return None
    is_word = isinstance(written, str) and written.isidentifier()
    return None if is_word and written in _names_of_agents(program_game(found).name) else found


def split_path(agent: str | os.PathLike[str]) -> tuple[str | os.PathLike[str], dict[str, Any]]:
    """`split_name`, but a path that exists has no options, whatever it holds."""
    has_options = isinstance(agent, str) and not os.path.exists(locate(agent))  # noqa: PTH110
    return split_name(str(agent)) if has_options else (agent, {})


@cache
def _names_of_agents(game_name: str) -> set[str]:
    names = {PRETRAINED, SEARCH}
    for game in (game for game in GAMES.values() if game.programs and game.name == game_name):
        with make_batch(game.id, 1) as batch:
            names |= {*batch.agents, *game.agents(), *game.earlier}
    return names


def program_game(file: Path) -> Game:
    """The first of the games that play what `agent_file` found."""
    find = next(find for find in FINDERS if find(file))
    return next(game for game in GAMES.values() if game.programs and game.programs().find is find)


def program_env(agents: Iterable[object]) -> str | None:
    """The env of the first bot for a real game among these agents or mixes, if there is one."""
    files = (agent_file(member) for each in agents for member in _members(each))
    return next((program_game(file).id for file in files if file), None)


def is_function(agent: object) -> bool:
    return isinstance(agent, str) and is_function_name(split_name(agent)[0])


def has_agent_file(agents: object) -> bool:
    """Whether an agent, or any member of a mix, is a bot for a real game."""
    return any(map(agent_file, _members(agents)))


def has_program(agents: object) -> bool:
    """Whether playing an agent or a mix runs someone's code, which no stored file may ask for."""
    return has_agent_file(agents) or any(map(is_function, _members(agents)))


def program_files(agents: object) -> Iterator[tuple[str, list[Path]]]:
    """Each program in an agent or a mix, and the main files of its code. None of them is run."""
    for member in dict.fromkeys(map(str, _members(agents))):
        if file := agent_file(member):
            yield member, sorted(file.glob(f"{escape(file.name)}.*")) if file.is_dir() else [file]
        elif is_function(member):
            module = member.partition(":")[0].replace(".", "/")
            ends = (".py", "/__init__.py")
            files = (Path(folder, module + end) for folder in sys.path for end in ends)
            yield member, [*islice(filter(os.path.isfile, files), 1)]


def _members(agents: object) -> list[Any]:
    members = [agents]
    with contextlib.suppress(SparringError):
        members += [member for member, _ in read_mix(agents)]
    return members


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
