"""An agent's name with its options, written `search+budget=200+policy=runs/a`."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

from envs.agents.bots import Bot
from envs.errors import SparringError, unknown
from envs.registry import code_options

#: A plus starts an option only before `key=`, so a path may hold one.
OPTION_START = re.compile(r"\+(?=[A-Za-z_][\w-]*=)")
#: An SB3 zip, alone, in a mix or as an agent's option.
ZIP_AGENT = re.compile(r"\.zip\b", re.IGNORECASE)

#: What `AGENTS` in a game's `agents` module holds by name: (env id, **options) -> Bot. Options
#: arrive as numbers where they read as numbers, and otherwise as text.
Maker = Callable[..., Bot]


def runs_code(env: object, option: str, value: object) -> bool:
    """Whether an env's option decides what code runs, so that no stored file may supply it."""
    return option in code_options(env) or bool(ZIP_AGENT.search(str(value)))


def split_name(text: str) -> tuple[str, dict[str, Any]]:
    name, *pairs = OPTION_START.split(text)
    options = (pair.partition("=") for pair in pairs)
    return name, {key.replace("-", "_"): _number_or_text(value) for key, _, value in options}


def make_agent(maker: Maker, name: str, env_id: str, options: Mapping[str, Any]) -> Bot:
    known = list(inspect.signature(maker).parameters)[1:]
    for key in options:
        if key not in known:
            raise unknown(f"{name} option", key, known) if known else takes_no_options(name)
    return maker(env_id, **options)


def takes_no_options(name: str) -> SparringError:
    return SparringError(f"The agent {name} takes no options. Write just {name}.")


def _number_or_text(text: str) -> Any:
    for read in (int, float):
        try:
            return read(text)
        except ValueError:
            continue
    return text
