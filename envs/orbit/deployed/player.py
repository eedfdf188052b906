"""Agents as Kaggle calls them: `player(observation, configuration)` gives the moves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from .session import Moves, Session

#: The observation's one field.
FIELD = "observation"


class Network(Protocol):
    """`envs.agents.runtime.Model`, or in a submission `runtime.Model`."""

    def scores(
        self, observations: Mapping[str, np.ndarray], rows: np.ndarray, actions: np.ndarray
    ) -> np.ndarray:
        """The logit of each legal (row, mask bit) pair."""

    def returns(self, observations: Mapping[str, np.ndarray]) -> np.ndarray:
        """The return that the critic expects from each row."""


class Player(ABC):
    def __init__(self, session: Session) -> None:
        self.session = session

    def __call__(
        self, observation: Mapping[str, Any], configuration: Mapping[str, Any] | None = None
    ) -> Moves:
        return self.move(self.session.read(observation, configuration), observation)

    @abstractmethod
    def move(self, choices: int, observation: Mapping[str, Any]) -> Moves:
        """The moves in the session's position, where the env would offer `choices` launches."""


class BuiltInPlayer(Player):
    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session)
        self.name = name

    def move(self, choices: int, observation: Mapping[str, Any]) -> Moves:
        return self.session.ask(self.name)


class PolicyPlayer(Player):
    """Plays the likeliest action of `networks[players]`, or samples one if it is given `rng`."""

    def __init__(
        self,
        session: Session,
        networks: Mapping[int, Network],
        rng: np.random.Generator | None = None,
    ) -> None:
        super().__init__(session)
        self.networks, self._rng = networks, rng

    def scores(self) -> np.ndarray:
        """Logits [component, order], which are -inf where the mask forbids."""
        session = self.session
        features, legal = session.observe()
        scores = np.full((session.components, session.orders), -np.inf, np.float32)
        network = self.networks[session.players]
        scores.flat[legal] = network.scores({FIELD: features[None]}, 0 * legal, legal)
        return scores

    def move(self, choices: int, observation: Mapping[str, Any]) -> Moves:
        if not choices:
            return []
        scores = self.scores()
        if self._rng is not None:
            legal = scores > -np.inf
            scores[legal] += self._rng.gumbel(size=legal.sum())
        return self.session.decode(scores.argmax(axis=1))
