"""What shapes a search, and each game's defaults."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from envs.batch import Batch, check_listable
from envs.checks import check_known
from envs.errors import SparringError, unknown, whole_number
from envs.extension import engine
from envs.registry import game_of
from envs.rewards import RewardOption
from envs.stored import MB

#: The numbers that scale another, and their limit.
SCALES = ("noise", "value_scale", "visit_offset", "spread", "exploration")
MAX_SCALE = 1e30
#: With no policy to rank them, every move is tried, and more evenly.
PLAYOUTS = {"considered": 1024, "max_moves": 1024, "exploration": 4}
#: With no rival either, the mean of a node's walks stays near the value of random play for long.
ALONE = {"backup": "best"}
#: An engine's playouts are paid only the outcome.
OUTCOMES = {"spread": 2, "ceiling": 1}
#: The defaults that hold only for a game's own reward.
IN_REWARD_UNITS = ("spread", "ceiling")


@dataclass(frozen=True)
class Settings:
    """docs/search.md has a table of these."""

    simulations: int = 200
    considered: int = 16
    noise: float = 0
    value_scale: float = 0.1
    visit_offset: float = 50
    spread: float = 0
    exploration: float = 1.25
    even_share: float = 0
    discount: float = 1
    ceiling: float = math.inf
    zero_sum: bool = False
    backup: str = "mean"
    rivals: str = "search"
    depth: int = 1
    max_depth: int = 256
    walks: int = 1
    max_moves: int = 64
    keep: bool = False
    memory_mb: int = 256
    #: For a game in C++: as the env's option. None is the batch's own reward.
    reward: RewardOption = None
    #: For a game's own problem: see `GameProblem::Options`.
    options: Any = None

    def __post_init__(self) -> None:
        native = engine().search
        whole_number("The search's budget", self.simulations, 1, engine().most_budget)
        for name, most in (
            ("considered", native.max_moves),
            ("max_moves", native.max_moves),
            ("depth", native.max_depth),
            ("max_depth", native.max_depth),
            ("walks", native.max_walks),
            ("memory_mb", native.max_memory // MB),
        ):
            whole_number(name, getattr(self, name), 1, most)
        for name in SCALES:
            self._check_number(name, 0, MAX_SCALE)
        for name in ("even_share", "discount"):
            self._check_number(name, 0, 1)
        self._check_number("ceiling", -MAX_SCALE, math.inf)
        for name in ("zero_sum", "keep"):
            if getattr(self, name) not in (True, False):
                raise SparringError(f"{name} is {getattr(self, name)!r}. Use true or false.")
        check_known("backup", [self.backup], native.Backup.__members__)

    def _check_number(self, name: str, low: float, high: float) -> None:
        value: Any = getattr(self, name)
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not is_number or not low <= value <= high:
            raise SparringError(f"{name} is {value!r}. Use a number from {low:g} to {high:g}.")

    def native(self) -> Any:
        module = engine().search
        made = module.Settings()
        for name in NAMES:
            if (kind := type(getattr(made, name, None))) in (int, float, bool):
                setattr(made, name, kind(getattr(self, name)))
        made.backup, made.memory = module.Backup[self.backup], int(self.memory_mb) * MB
        made.rivals = module.Rivals.__members__.get(self.rivals, made.rivals)
        return made

    def script(self, agents: tuple[str, ...]) -> str | None:
        """The one of `agents` that plays the other seats, if `rivals` names one."""
        if self.rivals in (rules := tuple(engine().search.Rivals.__members__)):
            return None
        if self.rivals not in agents:
            raise unknown("kind of rivals", self.rivals, (*rules, *agents))
        return self.rivals


NAMES = tuple(each.name for each in fields(Settings))


def defaults_for(env: object, batch: Batch, guided: bool = True) -> dict[str, Any]:
    """What the env's game, and then the batch, ask for. `guided` is whether there is a policy."""
    own = dict(game.search) if (game := game_of(env)) else {}
    check_listable(batch.spec)
    own |= batch.searched.search_settings
    if "budget" in own:
        own["simulations"] = own.pop("budget")
    if guided:
        return own
    units = OUTCOMES if batch.searched.forest_key is not None else {}
    alone = ALONE if batch.searched.spec.seats == 1 else {}
    budget = {"simulations": batch.playouts} if batch.playouts else {}
    return PLAYOUTS | units | alone | budget | {"zero_sum": own.get("zero_sum", False)}


def settings_for(env: object, batch: Batch, guided: bool = True, **overrides: Any) -> Settings:
    check_known("search option", overrides, NAMES)
    defaults = defaults_for(env, batch, guided)
    reward = overrides.get("reward")
    if reward is None and batch.searched.made_from:
        reward = batch.searched.made_from[1].get("reward")
    if guided and reward:
        defaults = {name: own for name, own in defaults.items() if name not in IN_REWARD_UNITS}
    if guided and callable(reward):
        defaults.pop("zero_sum", None)
    return Settings(**defaults | overrides)
