"""Agents as Kaggle calls them: `player(observation, configuration)` gives the moves."""

from __future__ import annotations

import ctypes
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .session import Moves, Session

#: The observation's one field.
FIELD = "observation"
#: By lookahead: whether it tries one planet's orders at a time, and whether whole moves.
LOOKAHEADS = {"both": (True, True), "planet": (True, False), "joint": (False, True)}
#: By the `value` option: the critic's weight against the heuristic's.
VALUES = {"heuristic": 0.0, "learned": 1.0, "both": 0.5}
#: A search may take this share of Kaggle's time for a turn, or less once its overage runs low.
TURN_SHARE, LOW_BANK, LOW_BANK_SHARE = 0.6, 20.0, 0.2
LEAST_CONSIDERED, MOST_CONSIDERED, LEAST_TRUST = 4, 32, 1e-9
#: The weights of the env's reward terms, in their order.
REWARD_WEIGHTS = {"win": 1.0, "ships": 0.0, "production": 0.0}

_Address = ctypes.c_void_p
_Ask = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, _Address, ctypes.c_int, *[_Address] * 3)


class Network(Protocol):
    """`envs.agents.runtime.Model`, or in a submission `runtime.Model`."""

    memory_size: int

    def step(
        self,
        observations: Mapping[str, np.ndarray],
        rows: np.ndarray,
        actions: np.ndarray,
        memory: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """`scores`, and the memory for the next turn. That is None as a game starts."""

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
        #: By seat, since Kaggle may give one agent several: its last turn, and its memory then.
        self._memories: dict[int, tuple[int, np.ndarray | None]] = {}

    def scores(self, seat: int = 0, turn: int = 0) -> np.ndarray:
        """Logits [component, order], which are -inf where the mask forbids."""
        session = self.session
        features, legal = session.observe()
        scores = np.full((session.components, session.orders), -np.inf, np.float32)
        network = self.networks[session.players]
        last_turn, memory = self._memories.get(seat, (0, None))
        memory = memory if turn > last_turn else None
        scores.flat[legal], memory = network.step({FIELD: features[None]}, 0 * legal, legal, memory)
        self._memories[seat] = turn, memory
        return scores

    def move(self, choices: int, observation: Mapping[str, Any]) -> Moves:
        if not (choices or self.networks[self.session.players].memory_size):
            return []
        scores = self.scores(observation["player"], observation["step"])
        if self._rng is not None:
            legal = scores > -np.inf
            scores[legal] += self._rng.gumbel(size=legal.sum())
        return self.session.decode(scores.argmax(axis=1))


@dataclass(frozen=True)
class Search:
    """The search's options, which the manual's page on Orbit Wars explains."""

    budget: int = 8
    seconds: float | None = None
    depth: int = 12
    lookahead: str = "both"
    opponent_model: str = "policy"
    own_model: str = "policy"
    hesitation: float = 0.0
    value: str = "both"
    trust: float = 0.02

    @property
    def settings(self) -> dict[str, Any]:
        """The tree search's. A large budget tries more moves, as well as more rollouts of each."""
        return {
            "budget": max(self.budget, 1),
            "depth": self.depth,
            "considered": min(max(math.isqrt(self.budget), LEAST_CONSIDERED), MOST_CONSIDERED),
            "value_scale": 1 / max(self.trust, LEAST_TRUST),
            "visit_offset": 0,
            "spread": 1,
        }

    @property
    def models(self) -> tuple[Any, ...]:
        """The arguments of `Lookahead::from`, in native/orbit/search/problem.h."""
        shares = self.hesitation, VALUES[self.value]
        return self.own_model, self.opponent_model, *shares, *LOOKAHEADS[self.lookahead]


class SearchPlayer(Player):
    """Searches on top of a policy (native/orbit/search/).

    With `on_the_clock`, it also keeps within the time that Kaggle's configuration gives. `rewards`
    has, by players, the weights that a critic was trained with in place of the usual ones.
    """

    def __init__(
        self,
        session: Session,
        networks: Mapping[int, Network],
        search: Search,
        on_the_clock: bool = True,
        rewards: Mapping[int, Mapping[str, float]] | None = None,
    ) -> None:
        super().__init__(session)
        self.networks, self.search, self._on_the_clock = networks, search, on_the_clock
        self._rewards, self._turn_seconds = rewards or {}, 1.0

    def __call__(
        self, observation: Mapping[str, Any], configuration: Mapping[str, Any] | None = None
    ) -> Moves:
        self._turn_seconds = float((configuration or {}).get("actTimeout") or 1)
        return super().__call__(observation, configuration)

    def move(self, choices: int, observation: Mapping[str, Any]) -> Moves:
        return self.session.decode(self.action(observation)) if choices else []

    def action(self, observation: Mapping[str, Any]) -> np.ndarray:
        """The env's action in the session's position."""
        search, orders = self.search, np.zeros(self.session.components, np.uint16)
        weights = {**REWARD_WEIGHTS, **self._rewards.get(self.session.players, {})}
        faults: list[BaseException] = []

        def ask(*question: Any) -> int:
            try:
                self._answer(*question)
            except BaseException as fault:  # ctypes would only print it, Ctrl+C included.
                faults.append(fault)
            return len(faults)

        try:
            self.session.call(
                "orbit_search",
                _Ask(ask),
                search.budget,
                ctypes.c_double(self._seconds(observation)),
                search.depth,
                search.settings["considered"],
                ctypes.c_double(search.settings["value_scale"]),
                np.array([weights[term] for term in REWARD_WEIGHTS], np.float32),
                *map(_to_c, search.models),
                orders,
            )
        except ValueError:
            if faults:
                raise faults[0] from None
            raise
        return orders

    def _seconds(self, observation: Mapping[str, Any]) -> float:
        seconds = math.inf if self.search.seconds is None else self.search.seconds
        if not self._on_the_clock:
            return seconds
        is_low = observation.get("remainingOverageTime", math.inf) < LOW_BANK
        return min(seconds, self._turn_seconds * (LOW_BANK_SHARE if is_low else TURN_SHARE))

    def _answer(self, count: int, seen: int, pairs: int, rows: int, bits: int, out: int) -> None:
        """Gives the C search the logits of `pairs` legal actions, or else `count` values."""
        network = self.networks[self.session.players]
        features = _read(seen, np.int16, count * self.session.features).reshape(count, -1)
        if pairs:
            legal = _read(rows, np.int64, pairs), _read(bits, np.int64, pairs)
            answers = network.scores({FIELD: features}, *legal)
        else:
            answers = network.returns({FIELD: features})
        written = answers.astype(np.float32).reshape(pairs or count).tobytes()
        ctypes.memmove(out, written, len(written))


def _to_c(value: str | float | bool) -> Any:
    if isinstance(value, str):
        return value.encode()
    return value if isinstance(value, bool) else ctypes.c_double(value)


def _read(address: int, kind: Any, count: int) -> np.ndarray:
    return np.frombuffer(ctypes.string_at(address, count * np.dtype(kind).itemsize), kind)
