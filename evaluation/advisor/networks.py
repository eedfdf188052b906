"""A character's pretrained networks as the advisor uses them, and the count of its work."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from _sparring_native import slay, slay_advice, slay_search

from envs.agents.exported import ExportedPolicy
from envs.agents.loading import find_pretrained
from envs.slay.batch import COMBAT_ID
from envs.slay.choices import LookAhead, win_chances
from envs.slay.content import HIGHEST_ASCENSION, LAST_ACT
from envs.slay.leaves import Leaves

#: Is told the share of the work that is done. What it raises ends the work.
Progress = Callable[[float], None]
#: In imagined futures the policy fights with this many times the HP, and then wins about as often
#: as the search, which would take far longer. By character, at Ascensions 0 and 20.
TOUGHNESS = {
    "ironclad": (1.5, 1.6),
    "silent": (1.5, 1.8),
    "defect": (1.5, 1.7),
    "watcher": (1.7, 2),
}
WORK_OF_CHANCE = 12


class Networks:
    def __init__(self, character: str) -> None:
        policy = ExportedPolicy.load(find_pretrained(COMBAT_ID, character))
        self.character, self._tower = character, Leaves(policy.meta, policy.model).tower or b""
        self.simulator = slay_advice.Simulator(character, self._tower)

    @cached_property
    def look_ahead(self) -> LookAhead:
        planner = slay_search.Planner(None)
        planner.use_tower(self.character, self._tower)
        return LookAhead(self.character, planner, slay_search.default_budget)

    def win_chances(self, runs: Sequence[slay.Run]) -> np.ndarray:
        """For runs between fights, or over."""
        chances = np.array(
            [run.outcome == "win" and run.act == run.final_act for run in runs], float
        )
        if going := [at for at, run in enumerate(runs) if not run.outcome]:
            seen = b"".join(slay.macro.observation(_past_door(runs[at])) for at in going)
            chances[going] = self._chances_in(seen, len(going))
        return chances

    def play_on(
        self,
        run: slay.Run,
        plans: Sequence[Sequence[str]],
        numbers: range,
        seed: int,
        last_act: int,
        toughness: float | None = None,
    ) -> tuple[np.ndarray, int]:
        """The chances [world, plan] of winning once `last_act` is over, and the work it took."""
        lowest, highest = TOUGHNESS[self.character]
        ends, seen, work = self.simulator.play_on(
            run,
            plans,
            numbers.start,
            len(numbers),
            seed,
            last_act,
            toughness or lowest + (highest - lowest) * (run.ascension / HIGHEST_ASCENSION) ** 2,
            self.look_ahead.leaves,
        )
        outcomes = np.frombuffer(ends, np.int8)
        chances = (outcomes > 0).astype(float)
        if going := np.count_nonzero(outcomes == 0):
            chances[outcomes == 0] = self._chances_in(seen, int(going))
        return chances.reshape(len(numbers), len(plans)), work + WORK_OF_CHANCE * int(going)

    def _chances_in(self, seen: bytes, count: int) -> np.ndarray:
        return win_chances(self.look_ahead.bot, np.frombuffer(seen, np.int16).reshape(count, -1))


def _past_door(run: slay.Run) -> slay.Run:
    """The critic has never seen the first step of Act 4, which is forced, and misjudges it."""
    if run.act == LAST_ACT and run.screen == "map" and run.position[1] < 0:
        run = run.copy()
        run.apply(run.legal()[0])
    return run


class Meter:
    """Counts work, in moves of the fight policy, so that an answer does not depend on the clock."""

    def __init__(self, total: float, progress: Progress | None) -> None:
        self.total, self.done, self._progress = total, 0.0, progress

    def add(self, work: float) -> None:
        self.done += work
        if self._progress:
            self._progress(min(self.done / self.total, 1.0))
