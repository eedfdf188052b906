"""The envs by id. A game's code is loaded only when one is made."""

from __future__ import annotations

import importlib.util
import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeGuard

from envs.errors import SparringError, unknown

if TYPE_CHECKING:
    from envs.batch import Batch

DEFAULT_ENV = "slay/Combat-v2"
#: What every batch takes, beside its env's options.
BATCH_PARAMETERS = ("slots", "threads", "skip_forced")


@dataclass(frozen=True)
class Entry:
    id: str
    summary: str
    #: `module:name` of a callable: (slots, *, threads, skip_forced, **options) -> Batch.
    batch: str
    #: An option, and the values at which an evaluation reports it unless the user sets it.
    ladder: tuple[str, tuple[Any, ...]] | None = None
    #: Options that a flag gives as text, even where that looks like a number.
    text_options: tuple[str, ...] = ()
    #: The folder of its pretrained policy, within the game's package.
    pretrained: str = "pretrained"
    #: Its module in `training.games`, where that is not the game's.
    tuning: str | None = None
    #: Options that decide what code runs, so that no stored run or export may supply them.
    code_options: tuple[str, ...] = ()
    #: Where a slot is dear to open: the most that a command opens unless it is told a number.
    max_slots: int | None = None
    #: An example works as any env does, but is left out of the lists of games.
    example: bool = False

    @property
    def game(self) -> str:
        """The name of the game's package in `envs`."""
        return self.id.partition("/")[0]

    @property
    def training_name(self) -> str:
        """The name of its module in `training.games`, which has its network and presets."""
        return self.tuning or self.game

    def load(self) -> Any:
        module, _, name = self.batch.partition(":")
        return getattr(importlib.import_module(module), name)

    def defaults(self) -> dict[str, Any]:
        """The env's options, with their defaults."""
        return {
            name: parameter.default
            for name, parameter in inspect.signature(self.load()).parameters.items()
            if parameter.default is not parameter.empty and name not in BATCH_PARAMETERS
        }

    def check_names(self, options: Iterable[str]) -> None:
        known = self.defaults()
        if strangers := [name for name in options if name not in known]:
            raise unknown(f"{self.id} option", strangers[0], known)


@dataclass(frozen=True)
class UntrustedOption:
    """Stands in for one of a stored model's `code_options`. No batch is made with it."""

    model: str
    value: Any


ENTRIES = {
    entry.id: entry
    for entry in [
        Entry(
            "slay/Combat-v2",
            "Slay the Spire: the Ironclad's fights, through whole runs",
            "envs.slay.batch:CombatBatch",
            ladder=("ascension", (0, 5, 10, 15, 20)),
            text_options=("game_seed",),
        ),
        Entry(
            "slay/Run-v4",
            "Slay the Spire: the Ironclad's choices between fights, while a frozen agent fights",
            "envs.slay.run_batch:RunBatch",
            text_options=("game_seed", "combat"),
            pretrained="pretrained_run",
            tuning="slay_run",
        ),
        Entry("orbit/Duel-v0", "Kaggle's Orbit Wars, for two players", "envs.orbit.batch:duel"),
        Entry(
            "orbit/FourPlayer-v0",
            "Kaggle's Orbit Wars, for four players",
            "envs.orbit.batch:four_player",
        ),
        Entry(
            "civ/Duel-v0",
            "Civ, our own 4X: two realms on a small hex map",
            "envs.civ.batch:DuelBatch",
        ),
        Entry(
            "civ/FivePlayer-v0",
            "Civ, our own 4X: five realms on a large hex map",
            "envs.civ.batch:FivePlayerBatch",
            pretrained="pretrained_five",
        ),
        Entry(
            "harness/Game-v0",
            "Any game that speaks JSON-Lines. With no command, our own 4X",
            "envs.harness.batch:HarnessBatch",
            code_options=("command", "cwd", "env_vars", "encoder"),
            max_slots=16,
        ),
        Entry("tank/Duel-v0", "Robocode Tank Royale: a 1v1 round", "envs.tank.batch:DuelBatch"),
        Entry("tank/Melee-v0", "Robocode Tank Royale: a melee round", "envs.tank.batch:MeleeBatch"),
        Entry(
            "royale/Battle-v0",
            "Clash Royale, on the royalesim engine",
            "envs.royale.batch:BattleBatch",
            max_slots=32,
        ),
        Entry("connect_four/Duel-v0", "Connect Four", "envs.connect_four:DuelBatch", example=True),
    ]
}
#: The ids of the real games.
GAME_IDS = tuple(entry.id for entry in ENTRIES.values() if not entry.example)


def is_native(env: object) -> TypeGuard[str]:
    """Whether `env` is one of our own ids."""
    return isinstance(env, str) and env in ENTRIES


def code_options(env: object) -> tuple[str, ...]:
    return ENTRIES[env].code_options if is_native(env) else ()


def affordable_slots(env: object, wanted: int) -> int:
    return min(wanted, ENTRIES[env].max_slots or wanted) if is_native(env) else wanted


def is_env_option(name: str) -> bool:
    """Whether any of our envs has this option. It loads every game, so it is for errors."""
    return any(name in entry.defaults() for entry in ENTRIES.values())


def find_entry(env_id: str) -> Entry:
    if env_id not in ENTRIES:
        raise unknown("env id", env_id, ENTRIES)
    return ENTRIES[env_id]


def check_version(name: str, made_on: object, env: object) -> None:
    """Refuses a model, or demonstrations, of a version of the game that is not this Sparring's.

    Another version may keep its spaces, and mean other things by them.
    """
    if not (is_native(env) and isinstance(made_on, str)):
        return
    if made_on not in ENTRIES and made_on.startswith(f"{ENTRIES[env].game}/"):
        raise SparringError(
            f"{name} was made on {made_on}, and this is {env}. Make it again, or use the "
            f"version of Sparring that has {made_on}."
        )


def make_batch(
    env_id: str, slots: int, *, threads: int = 1, skip_forced: bool = False, **options: Any
) -> Batch:
    """With `skip_forced`, the batch itself plays every move that is the only legal one."""
    for name, option in options.items():
        if isinstance(option, UntrustedOption):
            raise SparringError(
                f"{option.model} was trained with {name}={option.value!r}, which can run code, and "
                f"code is never run on a stored run's word. Pass --env-arg {name}=... again."
            )
    entry = find_entry(env_id)
    entry.check_names(options)
    batch = entry.load()(slots, threads=threads, skip_forced=skip_forced, **options)
    batch.made_from = env_id, options
    return batch


def optional_module(env_id: object, name: str) -> Any:
    """The module of this name in an env's game package, or None if there is none."""
    if not is_native(env_id):
        return None
    package = f"envs.{ENTRIES[env_id].game}"
    found = importlib.util.find_spec(package) and importlib.util.find_spec(f"{package}.{name}")
    return importlib.import_module(f"{package}.{name}") if found else None


def game_module(game: str, name: str) -> Any:
    """A module of a game's package that a game-neutral command needs, such as `conformance`."""
    games = {entry.game for entry in ENTRIES.values()}
    if game not in games:
        raise unknown("game", game, games)
    if importlib.util.find_spec(f"envs.{game}.{name}") is None:
        raise SparringError(f"The game {game} has no {name} module. Choose another game.")
    return importlib.import_module(f"envs.{game}.{name}")
