"""The opponents of a run: fixed ones, the policy itself, its snapshots and its latest graduate."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor

from envs.agents.mix import SELF, Mix
from envs.agents.protocol import Decisions, name_of
from envs.stored import Format
from envs.structs import Amount, Count, Number
from training.networks.base import Network, SparseNetwork
from training.networks.heads import evaluate
from training.networks.memory import MEMORY
from training.networks.settings import remembers
from training.opponents import fixed_opponents, self_weight
from training.ppo.rollout import within_bounds
from training.ppo.seats import CurrentPolicy
from training.ppo.state import damaged, snapshot, under
from training.settings.schema import Settings

FORMAT = Format("sparring-league", 2)
LEAGUE, GRADUATE, AVERAGE, RUNG = "league", "graduate", "average", "rung"
#: Unless `snapshot_every` is set.
UPDATES_PER_SNAPSHOT = 20
#: A snapshot's record fades over about this many games, since the learner keeps changing.
GAMES_REMEMBERED = 200
#: A snapshot that always loses is still played a little, in case the learner forgets.
MIN_PRIORITY = 0.02
#: In the average, the weights at each step count as this power of the step. So it lags by a sixth
#: of the run, however long that is, and a cycle of strategies cancels out in it.
AVERAGE_POWER = 4
#: Each change of the average is sent to every host.
UPDATES_PER_AVERAGING = 4
#: The earlier policies that a rating is measured against.
MAX_RUNGS = 4


@dataclass
class Record:
    """The learner's recent games against a snapshot."""

    #: When the snapshot was taken.
    steps: Count
    #: A win is 1 and a draw a half. It starts as if from two even games.
    points: Amount = 1.0
    games: Amount = 2.0
    #: Only a rung of the ladder has been rated.
    elo: Number = 0.0

    def __post_init__(self) -> None:
        # Rounding may leave the points a little above the games.
        if not (self.games >= 1 and self.points < self.games + 1):
            raise ValueError("a record does not add up")

    def add(self, won: int, drawn: int, lost: int) -> None:
        fade = (1 - 1 / GAMES_REMEMBERED) ** (won + drawn + lost)
        self.points = fade * self.points + won + drawn / 2
        self.games = fade * self.games + won + drawn + lost

    @property
    def priority(self) -> float:
        """Prioritised fictitious self-play (Vinyals and others, 2019)."""
        return max((1 - self.points / self.games) ** 2, MIN_PRIORITY)


class Frozen:
    """An agent that samples from a copy of the network, as it was when it was copied."""

    #: Only the graduate plays alone, and so is named in results.
    name = GRADUATE
    network: Network
    record: Record | None = None

    @property
    def is_vacant(self) -> bool:
        return self.record is None

    @property
    def sees_forced_moves(self) -> bool:
        return not self.is_vacant and bool(self.network.memory_size)

    def take(self, network: Network, weights: Mapping[str, Tensor], record: Record) -> Frozen:
        if self.record is None:
            self.network = copy.deepcopy(network).requires_grad_(False).eval()
        self.network.load_state_dict(weights)
        self.record = record
        return self

    @torch.no_grad()
    def choose(self, decisions: Decisions) -> np.ndarray:
        network, spec = self.network, decisions.batch.spec
        device = next(network.parameters()).device
        size = network.memory_size
        fields = decisions.observations | ({MEMORY: decisions.recall(size)} if size else {})
        seen = network.pack({name: torch.from_numpy(array) for name, array in fields.items()})
        seen = {name: array.to(device) for name, array in seen.items()}
        masks = torch.from_numpy(decisions.masks).to(device)
        head, _ = evaluate(network, isinstance(network, SparseNetwork), spec, seen, masks)
        # From the games' own streams, which a checkpoint holds.
        uniforms = decisions.rng.random((len(masks), spec.action_width)).astype(np.float32)
        if head.memory is not None:
            decisions.remember(head.memory.cpu().numpy())
        actions, _ = head.sample_by(torch.from_numpy(uniforms).to(device))
        return within_bounds(spec, actions.cpu().numpy())


class League:
    """It changes only between updates, so actor groups on other threads need no lock."""

    def __init__(self, settings: Settings, graduated: bool = False) -> None:
        """`graduated` says whether the state that will be set has a graduate to play."""
        self._settings, self._graduated = settings, graduated
        self._fixed, self._self_weight = fixed_opponents(settings), self_weight(settings)
        self._graduate = Frozen()
        self._pool = [Frozen() for _ in range(settings.pool_size if self._self_weight else 0)]
        # Stock's code follows one seat.
        self._snapshot_share = 1.0 if settings.stock else settings.snapshot_share
        current = CurrentPolicy(sees_forced_moves=remembers(settings))
        self._current = [current] if self._pool and self._snapshot_share < 1 else []
        self._average = Frozen()
        #: Rated copies of the policy, the oldest first. Unlike the pool's, they span the whole run.
        self._rungs: list[Frozen] = []
        self._mixes: list[Mix] = []
        self._remote_results: np.ndarray | int = 0
        carries_on = graduated or settings.on_graduation == "continue"
        self.is_mix = bool(self._pool) or len(self._fixed) > 1 or carries_on

    @property
    def graduate(self) -> Frozen | None:
        return self._graduate if self._graduate.record else None

    @property
    def ladder(self) -> list[tuple[Frozen, float]]:
        """Whom the policy is rated against, with their ratings. Only self-play has any."""
        if self._settings.eval_opponent == SELF:  # A team has no rival.
            return []
        return [(rung, rung.record.elo) for rung in self._rungs if rung.record]

    def opponent(self) -> Any:
        """What `open_batch` takes, for one more batch."""
        if not self.is_mix:
            return self._settings.opponent
        fixed = (member for member, _ in self._fixed)
        members: list[Any] = [*fixed, self._graduate, *self._pool, *self._current]
        self._mixes.append(Mix(members, self._weights().tolist()))
        return self._mixes[-1]

    def forget_batches(self) -> None:
        self._mixes.clear()

    def start(self, network: Network) -> None:
        """Makes the network, as it stands, the first snapshot."""
        self._network = network
        for frozen in self._pool[:1]:
            self._freeze(frozen, 0)
            self._rungs = [self._freeze(Frozen(), 0)]
        if self._current and self._settings.ppo_kl_coef:
            self._freeze(self._average, 0)
        self._update_weights()

    def take_results(self) -> np.ndarray | None:
        """[member, (won, drawn, lost)] since the last call, or None if there is one opponent."""
        if not self._mixes:
            return None
        results = np.sum([mix.take_results() for mix in self._mixes], axis=0) + self._remote_results
        self._remote_results = 0
        return results

    def add_results(self, results: np.ndarray | None) -> None:
        """Counts what `take_results` gave on another machine."""
        if results is not None:
            self._remote_results = self._remote_results + results

    def follow(
        self,
        network: Network,
        records: Mapping[str, Record],
        renewed: Mapping[str, Mapping[str, Tensor]],
    ) -> None:
        """Mirrors another machine's league, from its records and any new weights, by place."""
        places = self.places()
        for name, record in records.items():
            if name in renewed:
                places[name].take(network, renewed[name], record)
            places[name].record = record
        self._update_weights()

    def advance(self, steps: int) -> dict[str, float]:
        """Takes in the games that have ended, and returns their figures."""
        if (results := self.take_results()) is None:
            return {}
        fixed, (graduate,), own = np.split(results, [len(self._fixed), len(self._fixed) + 1])
        for frozen, result in zip(self._pool, own.tolist(), strict=False):
            if frozen.record:
                frozen.record.add(*result)
        if self._pool:
            self._snapshot_if_due(steps)
            self._average_if_due(steps)
        self._update_weights()
        names = [name_of(each) for each, _ in self._fixed]
        row = {"league/snapshots": float(len(self._records()))} if self._pool else {}
        tallies = [*zip(names, fixed, strict=True), (GRADUATE, graduate), (SELF, own.sum(axis=0))]
        for name, result in tallies:
            if games := int(result.sum()):
                row |= {f"games_against/{name}": games}
                rates = zip(("win", "draw", "loss"), (result / games).tolist(), strict=True)
                row |= {f"{kind}_rate_against/{name}": rate for kind, rate in rates}
        return row

    def promote_graduate(self, steps: int) -> None:
        """The network, as it stands, takes the place of the fixed opponents."""
        self._freeze(self._graduate, steps)
        self._update_weights()

    def climb(self, steps: int, elo: float, margin: float) -> None:
        """Takes the network's rating. It becomes a rung if it is clearly the best, or long due.

        Each rung passes its error on to all later ratings, so there are few of them.
        """
        records = [rung.record for rung in self._rungs if rung.record]
        top = max(records, key=lambda record: record.elo)
        if elo - margin <= top.elo and steps < 2 * records[-1].steps:
            return
        if len(records) == MAX_RUNGS:
            del self._rungs[records[0] is top]
        self._rungs.append(self._freeze(Frozen(), steps, elo))

    def get_state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        tensors: dict[str, Tensor] = {}
        records = {}
        rungs = {f"{RUNG}{number}": rung for number, rung in enumerate(self._rungs)}
        for name, frozen in (self.places() | rungs).items():
            if frozen.record:
                tensors |= snapshot(frozen.network.state_dict(), f"{LEAGUE}.{name}.")
                records[name] = asdict(frozen.record)
        return tensors, {LEAGUE: {"version": FORMAT.version, "records": records}} if records else {}

    def set_state(self, tensors: Mapping[str, Tensor], meta: Mapping[str, Any]) -> None:
        """A smaller pool keeps the newest snapshots."""
        saved = meta.get(LEAGUE, {"version": FORMAT.version, "records": {}})
        FORMAT.check(saved.get("version") if isinstance(saved, dict) else None, "The run's league")
        try:
            records = msgspec.convert(saved["records"], dict[str, Record])
            numbers = [name for name in records if name.isdecimal()]
            newest = sorted(numbers, key=lambda name: -records[name].steps)[: len(self._pool)]
            places = dict(zip(sorted(newest, key=int), self._pool, strict=False))
            places |= {GRADUATE: self._graduate} if self._graduated else {}
            places |= (
                {AVERAGE: self._average} if self._average.record and AVERAGE in records else {}
            )
            names = (f"{RUNG}{number}" for number in range(MAX_RUNGS if self._pool else 0))
            rungs = {name: Frozen() for name in names if name in records}
            for name, frozen in (places | rungs).items():
                frozen.take(self._network, under(f"{LEAGUE}.{name}.", tensors), records[name])
        except (LookupError, RuntimeError, ValueError, msgspec.ValidationError):
            raise damaged("has only part of its league") from None
        self._rungs = list(rungs.values()) or self._rungs
        self._update_weights()

    def places(self) -> dict[str, Frozen]:
        """The copies that collecting needs."""
        pool = {str(number): each for number, each in enumerate(self._pool)}
        return {GRADUATE: self._graduate, AVERAGE: self._average} | pool

    def _records(self) -> list[Record]:
        """In the order of their places, since the pool fills from its start."""
        return [frozen.record for frozen in self._pool if frozen.record]

    def _snapshot_if_due(self, steps: int) -> None:
        records, settings = self._records(), self._settings
        every = settings.snapshot_every or UPDATES_PER_SNAPSHOT * settings.steps_per_update
        if steps - max(record.steps for record in records) < every:
            return
        place = len(records)
        if place == len(self._pool):
            # The one that there is least to learn from goes, and the oldest among equals.
            place = min(range(place), key=lambda at: (records[at].priority, records[at].steps))
        self._freeze(self._pool[place], steps)

    def _average_if_due(self, steps: int) -> None:
        average, every = self._average, UPDATES_PER_AVERAGING * self._settings.steps_per_update
        if not average.record or steps - average.record.steps < every:
            return
        share, now = 1 - (average.record.steps / steps) ** (AVERAGE_POWER + 1), self._network
        pairs = zip(average.network.state_dict().items(), now.state_dict().values(), strict=True)
        weights = {
            name: old.lerp(new, share) if old.is_floating_point() else new
            for (name, old), new in pairs
        }
        average.take(now, weights, Record(steps))

    def _freeze(self, frozen: Frozen, steps: int, elo: float = 0.0) -> Frozen:
        return frozen.take(self._network, self._network.state_dict(), Record(steps, elo=elo))

    def _weights(self) -> np.ndarray:
        fixed = np.array([weight for _, weight in self._fixed])
        graduate = 0.0
        if self.graduate:
            fixed, graduate = np.zeros_like(fixed), fixed.sum() or self._self_weight
        pool = np.array([each.record.priority if each.record else 0.0 for each in self._pool])
        if self._pool and not pool.any():
            pool[0] = 1  # `start` fills it before any game begins.
        current = [1 - self._snapshot_share] * len(self._current)
        if self._current and len(records := self._records()) > 1:
            # Each snapshot in play costs a network call a step, so new games all get the same one.
            # The records are the draw's seed, since every host and checkpoint has those.
            words = np.array([astuple(each) for each in records]).view(np.uint32).ravel()
            pool = np.random.default_rng(words).multinomial(1, pool / pool.sum())
        own = np.concatenate([pool * self._snapshot_share / (pool.sum() or 1), current])
        return np.concatenate([fixed, [graduate], own * self._self_weight])

    def _update_weights(self) -> None:
        weights = self._weights()
        for mix in self._mixes:
            mix.weights = weights
        if self._average.record:
            self._current[0].magnet = self._average.network
