"""The envs by id. A game's code is loaded when its record is first used."""

from __future__ import annotations

import pkgutil
from collections import UserDict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeGuard

from envs.errors import SparringError, unknown

if TYPE_CHECKING:
    from envs.batch import Batch
    from envs.game import Game


class Games(UserDict[str, Any]):
    """`Game` records by id. Each is given as `module:name`, and imported when it is read."""

    def __getitem__(self, env_id: str) -> Game:
        record = self.data[env_id]
        return pkgutil.resolve_name(record) if isinstance(record, str) else record


_LISTED = {
    "slay/Combat-v2": "envs.slay.record:COMBAT",
    "slay/Run-v4": "envs.slay.record:RUN",
    "slay/Climb-v0": "envs.slay.record:CLIMB",
    "orbit/Duel-v1": "envs.orbit.record:DUEL",
    "orbit/FourPlayer-v1": "envs.orbit.record:FOUR_PLAYER",
    "orbit/Duel-v0": "envs.orbit.record:DUEL_V0",
    "orbit/FourPlayer-v0": "envs.orbit.record:FOUR_PLAYER_V0",
    "civ/Duel-v0": "envs.civ.record:DUEL",
    "civ/FivePlayer-v0": "envs.civ.record:FIVE_PLAYER",
    "harness/Game-v0": "envs.harness.record:GAME",
    "tank/Duel-v1": "envs.tank.record:BATTLE",
    "tank/Duel-v0": "envs.tank.record:DUEL",
    "tank/Melee-v0": "envs.tank.record:MELEE",
    "royale/Battle-v1": "envs.royale.record:BATTLE",
    "royale/Battle-v0": "envs.royale.record:PLANES_BATTLE",
}
#: They work as any env does, but are left out of the lists of games.
_EXAMPLES = {
    "connect_four/Duel-v0": "envs.connect_four:DUEL",
}
GAMES, GAME_IDS = Games(_LISTED | _EXAMPLES), tuple(_LISTED)
DEFAULT_ENV = "slay/Combat-v2"


@dataclass(frozen=True)
class UntrustedOption:
    """Stands in for one of a stored model's `code_options`. No batch is made with it."""

    model: str
    value: Any


def is_native(env: object) -> TypeGuard[str]:
    """Whether `env` is one of our own ids."""
    return isinstance(env, str) and env in GAMES


def game_of(env: object) -> Game | None:
    """The record of one of our ids, or None for a user's own env."""
    return GAMES[env] if is_native(env) else None


def find_game(env_id: str) -> Game:
    if env_id not in GAMES:
        raise unknown("env id", env_id, GAMES)
    return GAMES[env_id]


def code_options(env: object) -> tuple[str, ...]:
    return GAMES[env].code_options if is_native(env) else ()


def affordable_slots(env: object, wanted: int) -> int:
    return min(wanted, GAMES[env].max_slots or wanted) if is_native(env) else wanted


def is_env_option(name: str) -> bool:
    """Whether any of our envs has this option. It loads every game, so it is for errors."""
    return any(name in game.defaults() for game in GAMES.values())


def check_version(name: str, made_on: object, env: object) -> None:
    """Refuses a model, or demonstrations, of a version of the game that is not this Sparring's.

    Another version may keep its spaces, and mean other things by them.
    """
    if not (is_native(env) and isinstance(made_on, str)):
        return
    if made_on not in GAMES and made_on.startswith(f"{GAMES[env].name}/"):
        raise SparringError(
            f"{name} was made on {made_on}, and this is {env}. Make it again, or use the "
            f"version of Sparring that has {made_on}."
        )


def check_trusted(options: Mapping[str, Any]) -> None:
    for name, option in options.items():
        if isinstance(option, UntrustedOption):
            raise SparringError(
                f"{option.model} was trained with {name}={option.value}, which is an object, holds "
                "a secret or can run code, so it is never taken from a stored file. "
                f"Pass --env-arg {name}=... again."
            )


def make_batch(
    env_id: str, slots: int, *, threads: int = 1, skip_forced: bool = False, **options: Any
) -> Batch:
    """With `skip_forced`, the batch itself plays every move that is the only legal one."""
    check_trusted(options)
    game = find_game(env_id)
    game.check_names(options)
    batch = game.batch(slots=slots, threads=threads, skip_forced=skip_forced, **options)
    batch.made_from = env_id, options
    return batch
