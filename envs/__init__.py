"""Game environments. Importing this package registers every id with Gymnasium."""

import importlib
from types import ModuleType

import gymnasium

from envs.registry import GAMES

for _id in GAMES:
    # Gymnasium's wrappers would hide `action_masks`, so the view does their jobs itself.
    gymnasium.register(
        _id,
        entry_point="envs.views.single:SingleEnv",
        vector_entry_point="envs.views.vector:BatchVectorEnv",
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"env": _id},
    )


def __getattr__(name: str) -> ModuleType:
    """A game's package, such as `envs.slay`, loaded when it is first used."""
    if any(env_id.startswith(f"{name}/") for env_id in GAMES):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
