"""slay/Climb-v0."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from _sparring_native import slay
from _sparring_native.slay import macro as native

from envs.checks import check_known
from envs.errors import SparringError
from envs.rewards import Reward, RewardOption
from envs.slay import climb_schema
from envs.slay.content import CHARACTERS, IRONCLAD, LAST_ACT
from envs.slay.named import named_climb
from envs.slay.options import read_characters
from envs.slay.run_batch import WholeRuns, run_options, run_spec
from envs.slay.view import FIGHT_ENDINGS

CLIMB_ID = "slay/Climb-v0"
REWARD_WEIGHTS = {"win": 1.0, "acts": 0.05, "gains": 1.0, "near_miss": 1.0}


class ClimbBatch(WholeRuns):
    """The whole game: every fight and every choice between them. An episode is a run.

    Args:
        character: ironclad, silent, defect or watcher, or a list that each run draws from.
        ascension: 0 to 20, or a list that each run draws from.
        final_act: The act whose boss ends a run, 1 to 4, or a list that each run draws from. With
            4 the run needs the three keys, and only killing the Heart wins it.
        gifts: For training: the share of runs that begin with some random cards and relics.
        game_seed: A seed as the game shows it, such as "1VKGN2DPUYVCJ", for every run.
        rng_fix: Whether seeds play as they do with the RNG Fix mod.
        first_bosses: Bosses to meet whatever the seed, as a new profile does. At most one an act.
        reward: Weights by reward term, or a function of a dict of the terms.
        max_decisions: The decisions after which a run is truncated.
    """

    def __init__(
        self,
        slots: int,
        *,
        character: str | Sequence[str] = IRONCLAD,
        ascension: int | Sequence[int] = 0,
        final_act: int | Sequence[int] = LAST_ACT,
        gifts: float = 0.0,
        game_seed: str | None = None,
        rng_fix: bool = False,
        first_bosses: Sequence[str] = (),
        reward: RewardOption = None,
        max_decisions: int = native.ClimbBatch.decision_cap,
        **common: Any,
    ) -> None:
        self._game: dict[str, Any] = {
            "character": character,
            "ascension": ascension,
            "final_act": final_act,
            "gifts": gifts,
            "game_seed": game_seed,
            "rng_fix": rng_fix,
            "first_bosses": first_bosses,
        }
        options, weights = self.reset_options({}), Reward(REWARD_WEIGHTS, reward)
        spec = run_spec(native.ClimbBatch, climb_schema, "stage", max_decisions, final_act)
        spec = replace(spec, labels={**spec.labels, "character": CHARACTERS})
        super().__init__(native.ClimbBatch, spec, slots, options, weights, **common)

    def reset_options(self, options: Mapping[str, Any]) -> Any:
        check_known("reset option", options, self._game)
        game = self._game | dict(options)
        characters, gifts = read_characters(game["character"]), game["gifts"]
        if isinstance(gifts, bool) or not (isinstance(gifts, Real) and 0 <= float(gifts) <= 1):
            raise SparringError(f"gifts is {gifts!r:.100}. Give a share of the runs, from 0 to 1.")
        return native.ClimbOptions(run_options(characters[0], game), characters, float(gifts))

    def named(self, observations: np.ndarray) -> dict[str, Any]:
        return named_climb(observations)

    def screen(self, run: slay.Run) -> list[str]:
        if run.screen == "combat" and run.fight_outcome:
            return [f"{FIGHT_ENDINGS[run.fight_outcome]} {run.fight_state()['hp']} HP"]
        return super().screen(run)
