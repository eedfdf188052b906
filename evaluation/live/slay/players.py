"""Who makes the decisions: the search, a heuristic or an exported policy."""

from __future__ import annotations

import ctypes
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from envs.errors import SparringError, whole_number
from evaluation.live.slay.mirror import ROOT, Mirror, Need
from evaluation.live.slay.settings import Settings, full_path

if TYPE_CHECKING:
    from evaluation.live.slay.policy import Policy

HEURISTIC, PRETRAINED, SEARCH = "heuristic", "pretrained", "search"


@dataclass(frozen=True)
class Role:
    """`name` is its flag, and its folder among the policy assets."""

    name: str
    need: Need
    env_id: str
    pretrained: Path
    agents: tuple[str, ...]


COMBAT = Role(
    "combat",
    Need.FIGHT_ACTION,
    "slay/Combat-v2",
    ROOT / "envs/slay/pretrained",
    (SEARCH, PRETRAINED, HEURISTIC),
)
MACRO = Role(
    "macro",
    Need.MACRO_ACTION,
    "slay/Run-v4",
    ROOT / "envs/slay/pretrained_run",
    (PRETRAINED, HEURISTIC),
)
ROLES = (COMBAT, MACRO)


@dataclass(frozen=True)
class Player:
    #: An AGENT that loads the same player from any folder.
    agent: str
    choose: Callable[[Mirror], int]


def load_players(settings: Settings, library: ctypes.CDLL) -> dict[Role, Player]:
    """A role's flag comes first, then the policy assets, and then its first built-in agent."""
    assets = _read_assets(settings.policy_assets) if settings.policy_assets else {}
    players = {}
    for role in ROLES:
        agent = getattr(settings, role.name) or assets.get(role) or role.agents[0]
        players[role] = _load(agent, role, settings, library)
    return players


def _load(agent: str, role: Role, settings: Settings, library: ctypes.CDLL) -> Player:
    if agent == HEURISTIC:
        return Player(agent, Mirror.heuristic_action)
    if SEARCH in role.agents and (agent == SEARCH or agent.startswith(f"{SEARCH}+")):
        budget = _budget(agent, library)
        return Player(agent, lambda mirror: mirror.search_action(budget, settings.seconds))
    path = role.pretrained if agent == PRETRAINED else full_path(agent)
    if not path.exists():
        raise SparringError(
            f"--{role.name} is {agent!r}, and there is nothing at {path}. Use "
            f"{', '.join(role.agents)} or the path of a run or an export."
        )
    policy = _policy(path)
    policy.require(role.env_id, library.sparring_slay_features(role is COMBAT))
    return Player(agent if agent == PRETRAINED else str(path), policy.choose)


def _budget(agent: str, library: ctypes.CDLL) -> int:
    if agent == SEARCH:
        return library.sparring_slay_default_budget()
    given = re.fullmatch(r"search\+budget=([0-9]{1,18})", agent)
    if not given:
        raise SparringError(f"--combat is {agent!r}. Write search, or search+budget=2000.")
    most = library.sparring_slay_most_budget()
    return whole_number("The search's budget", int(given[1]), 1, most)


def _read_assets(folder: Path) -> dict[Role, str]:
    if not folder.exists():
        raise SparringError(f"The policy assets {folder} do not exist. Check BOT_POLICY_ASSETS.")
    found = {role: str(folder / role.name) for role in ROLES if (folder / role.name).exists()}
    if found:
        return found
    env_id = _policy(folder).env_id
    return {COMBAT if env_id == COMBAT.env_id else MACRO: str(folder)}


def _policy(path: Path) -> Policy:
    try:
        from evaluation.live.slay.policy import Policy
    except ImportError as error:
        raise SparringError(
            f"A trained policy needs NumPy, which this Python cannot import ({error.name}). Run "
            f"`{sys.executable} -m pip install --user numpy`, or play without it: "
            f"--macro {HEURISTIC} --combat {SEARCH}."
        ) from None
    return Policy(path)
