"""orbit/Duel-v0 and orbit/FourPlayer-v0."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial, update_wrapper
from numbers import Real
from typing import Any

from _sparring_native.orbit import env as native

from envs.batch import Batch, PlayedOut
from envs.errors import SparringError, unknown, whole_number
from envs.native import NativeBatch, native_spec
from envs.orbit import schema
from envs.orbit.game import MAX_SEED, Game
from envs.orbit.picture import board_picture
from envs.orbit.processors import ActionProcessor, ObservationProcessor, Processed
from envs.orbit.text import board_text
from envs.pictures import Picture
from envs.pictures.parts import verdict
from envs.rewards import Reward, RewardOption

CORES: dict[int, Any] = {2: native.DuelBatch, 4: native.FourPlayerBatch}
REWARD_WEIGHTS = {"win": 1.0, "ships": 0.0, "production": 0.0}
TURNS = native.DuelBatch.decision_cap - 1
MAX_KNOCKOUT = 1000
LAUNCH = ["order", "source", "target", "fleet"]


class OrbitBatch(NativeBatch):
    render_fps = 15

    def __init__(
        self,
        players: int,
        slots: int,
        threads: int,
        skip_forced: bool,
        max_turns: int,
        knockout: float | None,
        reward: RewardOption,
        max_decisions: int,
    ) -> None:
        core = CORES[players]
        self.max_turns = whole_number("max_turns", max_turns, 1, TURNS)
        super().__init__(
            core,
            native_spec(core, schema.observation_space(), max_decisions=max_decisions),
            slots,
            threads=threads,
            skip_forced=skip_forced,
            options=native.Options(_knockout(knockout), self.max_turns),
            reward=Reward(REWARD_WEIGHTS, reward),
        )
        # A return is then the weighted sum of the final terms, which all start at 0.
        whole_games = knockout is None and max_turns == TURNS and max_decisions >= core.decision_cap
        self.plays_out = whole_games and not callable(reward)

    def play_out(self, seed: int, agents: Sequence[str]) -> PlayedOut:
        seed = whole_number("The seed", seed, 0, MAX_SEED)
        for name in agents:
            if name not in self.agents:
                raise unknown("built-in agent", name, self.agents)
        if len(agents) != self.spec.seats:
            raise SparringError(f"The game has {self.spec.seats} seats. Name an agent for each.")
        indices = [self._core.agents.index(name) for name in agents]
        outcomes, terms, stats = self._core.play_out(seed, indices)
        weights = [self._reward.weights[term] for term in self.spec.reward_terms]
        returns = [sum(map(operator.mul, weights, totals)) for totals in terms]
        return PlayedOut(outcomes, returns, int(stats[self.spec.stats.index("turns")]), stats)

    def game(self, slot: int) -> Game:
        """A copy of a slot's game, in Kaggle's terms."""
        return Game(self._read(self._core.state, slot))

    def move_words(self, slot: int, seat: int, action: list[int]) -> str:
        """Planets go by Kaggle's ids, as in the picture, and not by the seat's rows."""
        ids = native.planets_by_row(self.game(slot).state, seat)
        seen = schema.decode_observation(self.seen_by(slot, seat))
        launches = (
            f"{fleet} from #{ids[source]} to #{ids[target]}"
            for order, source, target, fleet in seen["choices"][LAUNCH].tolist()
            if order and action[source] == order
        )
        return f"send {sent}" if (sent := ", ".join(launches)) else "hold"

    def choice_name(self, slot: int, seat: int, values: Sequence[int]) -> str:
        source = len(values) - 1
        if values[source] == schema.HOLD:
            return f"Hold #{native.planets_by_row(self.game(slot).state, seat)[source]}"
        alone = [values[source] * (row == source) for row in range(schema.PLANETS)]
        return self.action_name(slot, seat, alone)

    def render(self, slot: int) -> str:
        return board_text(self.game(slot))

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return board_picture(self.game(slot), you, verdict(self.buffers, slot))


def orbit_batch(
    players: int,
    slots: int,
    *,
    threads: int = 1,
    skip_forced: bool = False,
    max_turns: int = TURNS,
    knockout: float | None = None,
    reward: RewardOption = None,
    observation_processor: ObservationProcessor | None = None,
    action_processor: ActionProcessor | None = None,
    max_decisions: int = native.DuelBatch.decision_cap,
) -> Batch:
    """Orbit Wars. A game's seed is Kaggle's.

    Args:
        max_turns: The turns after which the most ships win, up to Kaggle's 499.
        knockout: Ends most training games once a seat has this many times the ships and the
            production of every other. Validation and test games are always played out.
        reward: Weights by reward term, or a function of a dict of the terms.
        observation_processor: From Python: your own observation in place of ours.
        action_processor: From Python: your own actions in place of ours.
        max_decisions: The turns after which a game is truncated.
    """
    batch = OrbitBatch(
        players, slots, threads, skip_forced, max_turns, knockout, reward, max_decisions
    )
    if observation_processor is None and action_processor is None:
        return batch
    return Processed(batch, observation_processor, action_processor)


duel = update_wrapper(partial(orbit_batch, 2), orbit_batch)
four_player = update_wrapper(partial(orbit_batch, 4), orbit_batch)


def _knockout(ratio: object) -> float:
    if ratio is None:
        return 0.0
    if not (isinstance(ratio, Real) and 1 < float(ratio) <= MAX_KNOCKOUT):
        raise SparringError(
            f"knockout is {ratio!r}. Use a number above 1 and up to {MAX_KNOCKOUT}, such as 2."
        )
    return float(ratio)
