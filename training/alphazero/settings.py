"""The search that a run's settings ask for. This module loads no torch."""

from __future__ import annotations

from dataclasses import replace

from envs.batch import Batch
from envs.errors import SparringError
from envs.search import Search, settings_for
from training.settings.schema import Settings

#: Unless `q_scale` is set, in a game that is zero-sum.
ZERO_SUM_SCALE = 0.3
#: Walks under different root moves hardly affect each other, so a few share a call of the network.
SIMULATIONS_PER_WALK, MAX_WALKS = 8, 4


def open_search(batch: Batch, settings: Settings, deviation: float = 1.0) -> Search:
    """The game's own, with Gumbel noise. `deviation` is that of the returns.

    It raises if the batch cannot be searched.
    """
    own = settings_for(
        settings.env,
        batch,
        simulations=settings.simulations,
        discount=settings.gae_gamma,
        noise=1,
        walks=min(max(settings.simulations // SIMULATIONS_PER_WALK, 1), MAX_WALKS),
        keep=False,  # A checkpoint holds no tree.
    )
    if own.zero_sum:
        # Stretched over each position's range, the noise among equal moves would pick one of them
        # for good, and self-play would then repeat a few games.
        own = replace(own, spread=own.spread or 2 * deviation, value_scale=ZERO_SUM_SCALE)
    return Search(batch, replace(own, value_scale=settings.q_scale or own.value_scale))


def check_search(batch: Batch, settings: Settings) -> None:
    try:
        open_search(batch, settings).prepare()
    except SparringError as error:
        raise SparringError(f"AlphaZero needs a search. {error} PPO needs none.") from None
