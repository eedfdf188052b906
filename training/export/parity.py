"""Whether an export makes the greedy decisions that torch does."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from envs.agents.conversion import Positions
from envs.agents.export_files import DOCUMENT_FILE, MODEL_FILE, WEIGHTS_FILE, read_files
from envs.agents.exported import Policy, Step
from envs.agents.policies import ExportBot
from envs.agents.protocol import Decisions
from envs.agents.runtime import (
    ACTIONS,
    DEVIATIONS,
    FIELD,
    MEMORY,
    MEMORY_FIELD,
    NEXT_MEMORY,
    REALS,
    ROWS,
    SCORES,
    VALUES,
    Model,
    open_session,
)
from envs.agents.version_1 import StoredGraph
from envs.arrays import read_arrays
from envs.errors import SparringError
from envs.masks import (
    ILLEGAL,
    choose_actions,
    component_scores,
    forced_actions,
    group_of_each,
    group_scores,
    legal_pairs,
)
from envs.options import is_withheld
from envs.registry import affordable_slots
from envs.seeds import SeedRange, draw_seeds
from envs.sources import Source, open_batch
from envs.spec import Spec, unpack_masks
from evaluation.arena import Arena
from training.games import training_of
from training.initial import NETWORK_SETTINGS
from training.networks.base import Network, Observations
from training.networks.build import build_network
from training.networks.heads import Forward, evaluate
from training.networks.settings import NetworkSettings
from training.ppo.state import under
from training.runs import checkpoints
from training.runs.folder import find_saved
from training.settings.schema import read_settings

#: Scores that are equal on paper differ in float32 by up to this share of the largest, or of 1.
ROUNDING = 1e-5
#: A value, a memory or a continuous action may be off by this much, plus this share of itself.
VALUE_TOLERANCE = 1e-3
#: Each slot gives about this many decisions, so that they come from late in games too.
STATES_PER_SLOT = 500
STATES_AT_A_TIME = 256


class _Sampler:
    """An agent that samples a policy, and keeps each position in which it had a choice."""

    def __init__(self, bot: ExportBot) -> None:
        self.policy, self.kept = bot.policy, list[Positions]()
        self.sees_forced_moves = bot.sees_forced_moves

    def choose(self, decisions: Decisions) -> np.ndarray:
        free = decisions.select(~forced_actions(self.policy.spec, decisions.masks)[0])
        size = self.policy.memory_size
        if len(free.masks):
            known = {MEMORY_FIELD: free.recall(size)} if size else {}
            self.kept.append((free.observations | known, free.masks))
        given = decisions.observations, decisions.masks, False, decisions.rng
        actions, memory = self.policy.play(*given, decisions.recall(size) if size else None)
        if size:
            decisions.remember(memory)
        return actions


def real_states(
    bot: ExportBot, env: Source, options: Mapping[str, Any], count: int
) -> Iterator[Positions]:
    """`count` decisions with a choice in them, from validation games that `bot` samples."""
    slots = affordable_slots(env, min(-(-count // STATES_PER_SLOT), STATES_AT_A_TIME))
    seeds = (s for n in itertools.count() for s in draw_seeds(SeedRange.VALIDATION, n, slots))
    sampler, rows, idle = _Sampler(bot), 0, 0
    with open_batch(env, slots, options=options) as batch:
        bot.check_spaces(batch)
        for _ in Arena(batch, [sampler]).play(seeds):
            before, rows = rows, sum(len(masks) for _, masks in sampler.kept)
            idle = 0 if rows > before else idle + 1
            if idle > batch.spec.max_decisions:
                return  # The env never offers a choice.
            if rows >= min(count, STATES_AT_A_TIME):
                seen, masks = zip(*sampler.kept, strict=True)
                fields = {n: np.concatenate([part[n] for part in seen])[:count] for n in seen[0]}
                yield fields, np.concatenate(masks)[:count]
                sampler.kept, count, rows = [], count - rows, 0
            if count <= 0:
                return


@dataclass(frozen=True)
class Reference:
    """The `Policy` that torch runs, which an export is checked against."""

    #: `network` for the network's own code, and `graph` where only the export's graph is stored.
    name: str
    #: Called as a Network is, on observations that are not packed.
    forward: Forward
    spec: Spec
    sparse: bool

    @torch.no_grad()
    def step(
        self,
        observations: Mapping[str, np.ndarray],
        packed_masks: np.ndarray,
        memory: np.ndarray | None = None,
    ) -> Step:
        given = {**observations} if memory is None else {**observations, MEMORY_FIELD: memory}
        seen = {name: torch.from_numpy(array) for name, array in given.items()}
        pairs = unpack_masks(packed_masks, self.spec.mask_bits).nonzero()
        found = self.forward(seen, *map(torch.tensor, pairs if self.sparse else ()))
        logits, *rest = (each.numpy() for each in found)
        scores = np.full((len(packed_masks), self.spec.mask_bits), ILLEGAL)
        scores[pairs] = logits if self.sparse else logits[pairs]
        step = Step(scores, *rest)
        if not self.spec.reals:
            return step
        means, log_deviations = np.split(logits[:, self.spec.mask_bits :], 2, axis=1)
        return step._replace(reals=means, deviations=np.exp(log_deviations))

    def evaluate(
        self, observations: Mapping[str, np.ndarray], packed_masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.step(observations, packed_masks)[:2]

    def greedy(self, scores: np.ndarray, packed_masks: np.ndarray) -> np.ndarray:
        """The components' values that the trainer's own heads take, for a `step`'s scores."""
        padded = np.pad(scores, ((0, 0), (0, 2 * self.spec.reals)))
        logits = scores[legal_pairs(packed_masks)] if self.sparse else padded
        outputs = torch.from_numpy(logits), torch.zeros(len(scores))
        masks = torch.from_numpy(packed_masks)
        head, _ = evaluate(lambda *_: outputs, self.sparse, self.spec, {}, masks)
        return head.greedy().numpy()[:, : len(self.spec.components)]


def reference_for(bot: ExportBot, env: Source, options: Mapping[str, Any]) -> Reference:
    form = bot.spec, bot.policy.model.sparse
    if (network := _trained_network(bot.path, env, options)) is not None:
        return Reference("network", lambda seen, *pairs: network(network.pack(seen), *pairs), *form)
    if MODEL_FILE not in (files := read_files(bot.path)):
        graph = json.loads(files[DOCUMENT_FILE])["graph"]
        return Reference("graph", StoredGraph(graph, read_arrays(files[WEIGHTS_FILE])), *form)
    return Reference("graph", _row_by_row(bot.policy.model), *form)


def _row_by_row(model: Model) -> Forward:
    """The graph as it is written, unoptimised, and with no other row to lean on."""
    session = open_session(model.data, optimize=False)

    names = [each.name for each in session.get_outputs()]

    def forward(observations: Observations, *pairs: Tensor) -> tuple[Tensor, ...]:
        outputs = []
        for row in range(len(next(iter(observations.values())))):
            inputs = {FIELD + name: a[row : row + 1].numpy() for name, a in observations.items()}
            if model.memory_size:
                inputs[MEMORY] = inputs.pop(FIELD + MEMORY_FIELD)
            if pairs:
                actions = pairs[1][pairs[0] == row].numpy()
                inputs |= {ROWS: 0 * actions, ACTIONS: actions}
            outputs.append(session.run(names, inputs))
        joined = (torch.from_numpy(np.concatenate(each)) for each in zip(*outputs, strict=True))
        found = dict(zip(names, joined, strict=True))
        if REALS in found:
            found[SCORES] = torch.cat([found[SCORES], found[REALS], found[DEVIATIONS].log()], 1)
        return tuple(found[name] for name in (SCORES, VALUES, NEXT_MEMORY) if name in found)

    return forward


def check_parity(
    policy: Policy, reference: Reference, states: Iterable[Positions]
) -> dict[str, Any]:
    """A decision that is not torch's is a tie if torch itself scores the two alike."""
    counts = dict.fromkeys(
        ("states", "exact_ties", "rounding_ties", "different", "wrong_values"), 0
    )
    for fields, masks in states:
        theirs, ours = (
            p.step(fields, masks, fields.get(MEMORY_FIELD)) for p in (reference, policy)
        )
        scores, wanted = theirs.scores, reference.greedy(theirs.scores, masks)
        found = choose_actions(reference.spec, ours.scores).astype(np.int64)
        other = (found != wanted).any(axis=1)
        lost = _regrets(reference.spec, scores[other], found[other])
        size = np.abs(scores[other]).max(axis=1, initial=1, where=np.isfinite(scores[other]))
        is_tie = lost <= ROUNDING * size
        counts["states"] += len(found)
        counts["exact_ties"] += int((lost == 0).sum())
        counts["rounding_ties"] += int((is_tie & (lost > 0)).sum())
        counts["different"] += int((~is_tie).sum())
        for name, one, other in zip(Step._fields[1:], ours[1:], theirs[1:], strict=True):
            if one is not None:
                close = np.isclose(one, other, VALUE_TOLERANCE, VALUE_TOLERANCE)
                wrong = int((~close).reshape(len(found), -1).any(axis=1).sum())
                counts[f"wrong_{name}"] = counts.get(f"wrong_{name}", 0) + wrong
    passed = not any(counts[name] for name in counts if name.startswith(("different", "wrong")))
    return {"reference": reference.name, **counts, "passed": passed}


def _regrets(spec: Spec, scores: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """By row: the most that a component's choice falls short of the best, given those before."""
    rows, worst = np.arange(len(scores)), np.zeros(len(scores), np.float32)
    if spec.action_groups:
        totals, taken = group_scores(spec, scores), group_of_each(spec)[actions[:, 0]]
        worst = totals.max(axis=1) - totals[rows, taken]
        scores = np.where(group_of_each(spec) == taken[:, None], scores, -np.inf)
    for component in range(len(spec.components)):
        part = component_scores(spec, scores, component, actions)
        worst = np.maximum(worst, part.max(axis=1) - part[rows, actions[:, component]])
    return worst


def _trained_network(folder: Path, env: Source, options: Mapping[str, Any]) -> Network | None:
    """None for a bare export, and for a user's own module, whose code no run holds."""
    if not (folder / checkpoints.MANIFEST).exists():
        return None
    saved = find_saved(folder, warn=print)
    stored = saved.as_record(checkpoints.ModelRecord).settings
    shape = {name: stored[name] for name in NETWORK_SETTINGS if name in stored}
    if is_withheld(shape):
        return None
    wraps = stored.get("wraps")
    with open_batch(env, 1, options=options, keeps_game=bool(wraps)) as batch:
        settings = NetworkSettings(**read_settings(shape, folder))
        network = build_network(batch.spec, settings, training_of(wraps or env).build_network)
    try:
        network.load_state_dict(under("network.", saved.read_tensors()))
    except RuntimeError:
        raise SparringError(
            f"The weights in {folder} do not fit this release's network, so it cannot be checked "
            "against that. Export it with --check-states 0, and then export that copy."
        ) from None
    return network.eval()
