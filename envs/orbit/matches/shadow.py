"""Plays a match's game again in the env that training and the batched arena use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from envs.agents.bots import Bot, BuiltInBot, RandomBot
from envs.agents.policies import ExportBot
from envs.agents.protocol import choose_actions
from envs.agents.streams import Purpose, Streams
from envs.conformance import Difference, first_difference
from envs.registry import make_batch


class EnvShadow:
    """Each bot chooses afresh from the env's own observation, so its Kaggle form is checked too."""

    def __init__(self, batch: Any, bots: Sequence[Bot], seed: int) -> None:
        self._batch, self._bots = batch, bots
        self._streams = Streams(1, len(bots), Purpose.SHADOW)
        batch.reset(seeds=np.array([seed], np.uint64))

    def follow(self, observation: dict[str, Any]) -> Difference | None:
        """Plays a turn, and compares the env's game with the match's."""
        batch, seats = self._batch, np.eye(len(self._bots), dtype=np.bool_)
        batch.step(
            sum(
                choose_actions(bot, batch, seat[None], self._streams)
                for bot, seat in zip(self._bots, seats, strict=True)
            )
        )
        found = batch.game(0).observation()
        return first_difference(observation, found, observation["step"] - 1, "the env's game")


@contextmanager
def shadowing(env_id: str, agents: Sequence[Any], seed: int) -> Iterator[EnvShadow | None]:
    """None where an agent cannot play in the env, or may choose otherwise there."""
    if not all(
        isinstance(agent, BuiltInBot | RandomBot) or (type(agent) is ExportBot and agent.greedy)
        for agent in agents
    ):
        yield None
        return
    with make_batch(env_id, 1) as batch:
        yield EnvShadow(batch, agents, seed)
