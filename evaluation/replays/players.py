"""Who sits in each seat of a recorded game, and what each move is called."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from envs.agents.bots import Bot, FunctionBot
from envs.agents.export_files import exports_in
from envs.agents.loading import PRETRAINED, as_agent, is_name, load_agent, pretrained_folder
from envs.agents.mix import SELF, read_mix
from envs.agents.policies import PolicyBot
from envs.agents.protocol import Agent
from envs.batch import Batch
from envs.errors import SparringError
from envs.registry import is_native
from envs.spec import ACTION_MASK, OBSERVATION
from envs.translation import pettingzoo_mask
from evaluation.replays.games import Game
from evaluation.replays.opinions import likeliest
from evaluation.replays.schema import Move, fit_name

TOP_ACTIONS = 5
#: Of a chance or a value, which the page shows to fewer.
DIGITS = 4
SHOWN_FOLDERS = 3


@dataclass(frozen=True)
class Player:
    name: str
    #: None for a person, whose actions are handed in.
    agent: Agent | None


YOU = Player("you", None)


def seat_players(game: Game, sources: Sequence[Any], greedy: bool) -> list[Player]:
    """One name in several seats is one player, who is asked for all of them at once."""
    loaded: dict[Any, Player] = {}
    keys = [each if isinstance(each, str) else id(each) for each in sources]
    for key, source in zip(keys, sources, strict=True):
        if key not in loaded:
            loaded[key] = source if isinstance(source, Player) else _load(game, source, greedy)
    return [loaded[key] for key in keys]


def _load(game: Game, source: Any, greedy: bool) -> Player:
    if isinstance(source, str) and source == SELF:
        raise SparringError("Only training has the opponent self. Name the same agent twice.")
    if isinstance(source, str) and len(read_mix(source)) > 1:
        raise SparringError(f"{source} is a mix, which is for many games. Name one agent.")
    if isinstance(source, Bot) and source.load_for and game.options is not None:
        source = source.load_for(game.name)
    agent = as_agent(source, game.batch, game.name, greedy)
    given = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if given else getattr(agent, "name", type(agent).__name__)
    if isinstance(agent, PolicyBot) and not is_name(name):
        # A replay is for passing on, and a whole path tells more than who played.
        path = Path(name)
        name = Path(*path.parts[bool(path.anchor) :][-SHOWN_FOLDERS:]).as_posix()
        name = PRETRAINED if path == pretrained_folder(game.name) else name
    if isinstance(agent, FunctionBot) and game.options is not None:
        agent = _with_masks(agent, game)
    return Player(name, agent)


def _with_masks(bot: FunctionBot, game: Game) -> Agent:
    """The mask goes in the observation for a PettingZoo env, or a function of one argument."""
    if bot.takes_mask and not game.is_table:
        return bot

    def play(observation: Any, mask: np.ndarray) -> Any:
        own = pettingzoo_mask(game.batch.spec, mask)
        return bot({OBSERVATION: observation, ACTION_MASK: own}, mask)

    play.__name__ = bot.name
    return FunctionBot(play)


def describe_move(batch: Batch, seat: int, action: np.ndarray, agent: Agent | None) -> Move:
    """Before the action is played."""
    move = Move(seat, action.tolist(), fit_name(batch.action_name(0, seat, action)))
    if not isinstance(agent, PolicyBot):
        return move
    out = batch.buffers
    fields = {name: array[:, seat] for name, array in out.observations.items()}
    scores, values = agent.assess(fields, out.masks[:, seat])
    actions, chances, move.pick = likeliest(batch.spec, scores[0], action, TOP_ACTIONS)
    move.top = [
        (
            move.name if place == move.pick else fit_name(batch.action_name(0, seat, each)),
            _short(min(chance, 1)) or 0.0,
        )
        for place, (each, chance) in enumerate(zip(actions, chances, strict=True))
    ]
    move.value = _short(values[0])
    return move


def _short(number: float) -> float | None:
    return float(f"{number:.{DIGITS}g}") if np.isfinite(number) else None


def own_options(env: Any, agent: Any) -> dict[str, Any]:
    """Where `env` is the id that a model was trained on: the options that it had there."""
    if not is_native(env):
        return {}
    if isinstance(agent, str | os.PathLike) and not is_name(agent) and exports_in(Path(agent)):
        agent = load_agent(agent)
    is_own = isinstance(agent, Bot) and agent.env_id == env and agent.load_for is None
    return dict(agent.env_options) if is_own else {}
