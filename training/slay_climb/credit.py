"""Who gets the credit: what each decision of a rollout is trained towards.

A fight's decisions answer only for the fight, and it ends at the run critic's opinion of what it
left. The choices between fights answer for the run, and so wait until it is over.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

import torch
from gymnasium import spaces
from torch import Tensor

from envs.slay import climb_schema as climb
from envs.slay.content import LAST_ACT
from envs.slay.schema import END_TURN
from envs.spec import OBSERVATION, Spec
from training.games.slay_climb.network import CHARACTER, STAGE, ClimbNetwork
from training.networks.heads import ILLEGAL, NativeHead, unpack_with_torch
from training.networks.kernels import runs_natively
from training.ppo.returns import lambda_returns, scan_backward
from training.ppo.rollout import Rollout

#: Tensors with a row for each decision, by name.
Rows = dict[str, Tensor]

#: The chances are learnt from a longer stretch of the run than the choices are, since a card's
#: worth shows over many floors, and the choices learn it from them.
CHANCE_LAMBDA = 0.95
#: Added to both sides of the stakes' ratio, which would otherwise be noise in a hopeless run.
LEAST_PROSPECTS = 0.004
STAKES_RANGE = 0.2, 2.0
#: Ending a turn is discounted as this many moves, and one more for each turn so far. With less,
#: the critic's noise can hide the cost of stalling, and a greedy policy never takes the kill.
MOVES_PER_TURN = 10
#: A choice's advantage is divided by the deviation of its run's return, so that every Ascension
#: and every stage of training counts alike. This is the least variance that is used.
LEAST_VARIANCE = 4e-4
#: The most that a choice weighs for having become likelier since it was made.
MAX_IMPORTANCE = 2.0
#: The rows that the network sees at once.
MAX_ROWS = 1 << 16
CHOICE_MASK_BYTES = climb.CHOICE.ACTIONS // 8
RUN = {
    name: climb.CHOICE_BLOCK.start + int(climb.CHOICE.INDEX["run"][name])
    for name in climb.CHOICE.INDEX["run"].dtype.names
}
TURN = climb.FIGHT_BLOCK.start + int(climb.FIGHT.INDEX["fight"]["turn"])
POTIONS = climb.CHOICE.block("potions")


def take(rows: Rows, index: Tensor) -> Rows:
    return {name: each.index_select(0, index) for name, each in rows.items()}


def log_probs_and_entropies(logits: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
    """As a Head gives them, but with no Spec in what torch compiles."""
    masks, actions = rows["masks"], rows["actions"].long()
    if runs_natively(logits):
        return NativeHead(logits, masks, (), _spec(logits.shape[1])).log_prob_and_entropy(actions)
    log_probs = logits.where(unpack_with_torch(masks, logits.shape[1]), ILLEGAL).log_softmax(1)
    return log_probs.gather(1, actions)[:, 0], -(log_probs.exp() * log_probs).sum(1)


@cache
def _spec(actions: int) -> Spec:
    return Spec(spaces.Box(0, 1, (1,)), spaces.Discrete(actions))


def normalized(advantages: Tensor) -> Tensor:
    return (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)


class Store:
    """Holds rows in place until they are taken out, since moving them all would be slow."""

    def __init__(self, like: Tensor) -> None:
        self._rows = like.new_empty(0, *like.shape[1:])
        self._free = torch.zeros(0, dtype=torch.int64, device=like.device)

    def put(self, rows: Tensor) -> Tensor:
        """Returns their places."""
        if len(rows) > len(self._free):
            held = self._rows
            self._rows = held.new_empty(len(held) * 3 // 2 + len(rows), *held.shape[1:])
            self._rows[: len(held)] = held
            more = torch.arange(len(held), len(self._rows), device=held.device)
            self._free = torch.cat([self._free, more])
        places, self._free = self._free.tensor_split([len(rows)])
        self._rows.index_copy_(0, places, rows)
        return places

    def take(self, places: Tensor) -> Tensor:
        return self._rows.index_select(0, places)

    def free(self, places: Tensor) -> None:
        self._free = torch.cat([places, self._free])


class Credit:
    """`weights` are the env's, by reward term."""

    def __init__(self, network: ClimbNetwork, weights: Mapping[str, float]) -> None:
        self._network, self._win, self._act = network, weights["win"], weights["acts"]
        #: The choices of the runs that are under way, oldest first, with the slot of each.
        self._waiting: Rows = {}
        #: Their observations, whose places there they have as their `features`.
        self._store: Store | None = None

    def waiting(self) -> Rows:
        if self._store is None or not self._waiting:
            return {}
        return self._waiting | {"features": self._store.take(self._waiting["features"])}

    def set_waiting(self, rows: Rows) -> None:
        """Rows that `waiting` gave, or none."""
        self._store, self._waiting = None, dict(rows)
        if rows:
            self._store = Store(rows["features"])
            self._waiting["features"] = self._store.put(rows["features"])

    @torch.no_grad()
    def of_fights(self, rollout: Rollout, gamma: float, gae_lambda: float) -> Rows:
        seen, values = rollout.observations[OBSERVATION], rollout.values
        stages, ended = seen[..., STAGE], rollout.upload(rollout.ended)
        playing, over = stages == climb.IN_FIGHT, stages == climb.FIGHT_END
        # A forced move nearly always ends a turn.
        moves = rollout.upload(rollout.elapsed).float()
        turns = moves - (rollout.actions[..., 0] != END_TURN).float()
        discounts = gamma ** (moves + turns * (MOVES_PER_TURN + seen[..., TURN].clamp(min=0)))
        cut_off = (discounts * rollout.final_values).where(rollout.upload(rollout.truncated), 0)
        # A fight's end is paid its own value, so that no luck of the run reaches the decisions.
        rewards = (rollout.upload(rollout.rewards) + cut_off).where(playing, values[:-1])
        discounts = discounts * (playing & ~ended)
        returns = lambda_returns(rewards, discounts, values, torch.ones_like(ended), gae_lambda)
        advantages = (returns - values[:-1]).flatten()

        # The stakes learn from what follows a fight's end: a choice, a fight or the run's end.
        steps, slots = over[:-1].nonzero(as_tuple=True)
        following = seen[steps + 1, slots]
        chooses = (following[:, STAGE] == climb.BETWEEN_FIGHTS) & ~ended[steps, slots]
        ratios = torch.ones(len(steps), device=seen.device)
        ratios[chooses] = self._stakes(following[chooses])
        worth = ratios * self._network.fights.hp_factor(seen[steps, slots, climb.FIGHT_BLOCK])
        returns[steps, slots] = worth.where(chooses | ended[steps, slots], values[steps + 1, slots])

        places = (playing | over).flatten().nonzero()[:, 0]
        rows = take(
            _decisions(rollout) | {"errors": advantages, "targets": returns.flatten()}, places
        )
        return rows | {"advantages": normalized(rows["errors"])}

    def _stakes(self, features: Tensor) -> Tensor:
        """Each hero's prospects, over what they would be at full HP with no potions."""
        whole = features.clone()
        whole[:, RUN["hp"]], whole[:, RUN["missing_percent"]] = whole[:, RUN["max_hp"]], 0
        whole[:, RUN["free_slots"]] += whole[:, RUN["potion_count"]]
        whole[:, RUN["potion_count"]] = 0
        whole[:, climb.CHOICE_BLOCK][:, POTIONS] = 0
        tower, both = self._network.choices, torch.cat([features, whole])
        own = both[:, climb.CHOICE_BLOCK]
        chances = tower.log_chances(own, tower.see(own, both[:, CHARACTER])).exp()
        prospects = LEAST_PROSPECTS + (chances * self._weights(both)).sum(1)
        return (prospects[: len(features)] / prospects[len(features) :]).clamp(*STAKES_RANGE)

    def _weights(self, features: Tensor) -> Tensor:
        """[N, act]: the reward still to come for getting through each."""
        ahead = self._network.choices.acts_ahead(features[:, climb.CHOICE_BLOCK])
        return torch.cat(
            [self._act * ahead[:, :-1] * ahead[:, 1:], torch.full_like(ahead[:, :1], self._win)], 1
        )

    @torch.no_grad()
    def of_choices(self, rollout: Rollout, gae_lambda: float) -> Rows:
        """Those of the runs that ended in this rollout. The rest wait."""
        rows = self._finished_runs(rollout)
        if not len(features := rows["features"]):
            return rows
        # The choices may be many updates old, so they are weighed with the present network.
        logits, log_chances = map(
            torch.cat, zip(*map(self._network.choose, features.split(MAX_ROWS)), strict=True)
        )
        log_probs = log_probs_and_entropies(logits, rows)[0]
        importance = (log_probs - rows["log_probs"]).exp().clamp(max=MAX_IMPORTANCE)

        chances, last = log_chances.exp(), rows.pop("last").unsqueeze(1)
        acts = torch.arange(1, LAST_ACT + 1, device=features.device)
        final = rows.pop("won").unsqueeze(1) | (acts < features[:, RUN["act"], None])

        def returns(trace: float) -> Tensor:
            terms = final.float().where(last, (1 - trace) * chances.roll(-1, 0))
            return scan_backward(terms, trace * ~last)

        weights = self._weights(features)
        errors = ((returns(gae_lambda) - chances) * weights).sum(1)
        # To get through an act is to have got through all before it.
        squares = (chances * weights * (2 * weights.cumsum(1) - weights)).sum(1)
        variances = (squares - (chances * weights).sum(1).square()).clamp(min=0)
        advantages = normalized(errors / (variances + LEAST_VARIANCE).sqrt())
        targets = returns(CHANCE_LAMBDA)
        return rows | {
            "log_probs": log_probs,
            "advantages": importance * advantages,
            "targets": targets,
        }

    def _finished_runs(self, rollout: Rollout) -> Rows:
        """Run after run, with whether each choice's run was `won`, and whether it is its `last`."""
        seen, ended = rollout.observations[OBSERVATION], rollout.upload(rollout.ended)
        steps, slots = ended.shape
        places = (seen[..., STAGE] == climb.BETWEEN_FIGHTS).flatten().nonzero()[:, 0]
        rows = choices_at(rollout, places)
        store = self._store = self._store or Store(rows["features"])
        rows["features"], when = store.put(rows["features"]), places // slots
        if self._waiting:
            when = torch.cat([torch.zeros_like(self._waiting["slots"]), when])
            rows = {name: torch.cat([self._waiting[name], rows[name]]) for name in rows}

        # By step and slot: the step at which that run ends, or `steps` if it goes on.
        every = torch.arange(steps, device=ended.device).unsqueeze(1).where(ended, steps)
        ends = every.flip(0).cummin(0).values.flip(0)[when, rows["slots"]]
        self._waiting = take(rows, (ends == steps).nonzero()[:, 0])
        store.free(rows["features"][ends < steps])

        # A run is known by the place of its last step. One that was cut short has no outcome.
        runs = ends.clamp(max=steps - 1) * slots + rows.pop("slots")
        whole = (ends < steps) & ~rollout.upload(rollout.truncated).flatten()[runs]
        finished = whole.nonzero()[:, 0]
        runs, order = runs[finished].sort(stable=True)
        wins = (seen[..., STAGE] == climb.FIGHT_END) & (seen[..., climb.INDEX["last_fight"]] > 0)
        last = runs != torch.cat([runs[1:], runs.new_full((1,), -1)])[: len(runs)]
        rows = take(rows, finished[order])
        return rows | {
            "features": store.take(rows["features"]),
            "won": wins.flatten()[runs],
            "last": last,
        }


def choices_at(rollout: Rollout, places: Tensor) -> Rows:
    """As they wait for their runs' ends. A place is a step times the slots, plus a slot."""
    decisions = _decisions(rollout)
    decisions["features"] = decisions["features"][:, : climb.CHOICE_BLOCK.stop]
    decisions["masks"] = decisions["masks"][:, :CHOICE_MASK_BYTES]
    return take(decisions, places) | {"slots": places % rollout.ended.shape[1]}


def _decisions(rollout: Rollout) -> Rows:
    tensors = rollout.observations[OBSERVATION], rollout.masks, rollout.actions, rollout.log_probs
    names = "features", "masks", "actions", "log_probs"
    return {name: each.flatten(0, 1) for name, each in zip(names, tensors, strict=True)}
