"""Whether an export makes the greedy decisions that torch does."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from envs.agents.exported import FIELD, ROWS, ExportedPolicy, group_scores
from envs.agents.policies import ExportBot
from envs.errors import SparringError
from envs.masks import group_of_each, legal_pairs, split_mask
from envs.sources import Source, open_batch
from envs.spec import Spec
from training.export.replay import Replay
from training.initial import NETWORK_SETTINGS
from training.networks.base import Network, Observations
from training.networks.build import build_network
from training.networks.heads import evaluate
from training.networks.settings import NetworkSettings
from training.ppo.interface import Positions
from training.ppo.state import under
from training.runs import checkpoints
from training.runs.folder import find_saved
from training.settings.layers import game_of
from training.settings.schema import read_settings
from training.settings.stored import holds_code
from training.weights import read_tensors

#: Scores that are equal on paper differ in float32 by up to this share of the largest, or of 1.
ROUNDING = 1e-5
#: A value may be off by this much, plus this share of itself.
VALUE_TOLERANCE = 1e-3


class Reference:
    """The policy in torch: the trained network where that can be rebuilt, or else its graph."""

    def __init__(self, bot: ExportBot, env: Source | None, options: Mapping[str, Any]) -> None:
        self.spec, self._replay = bot.spec, Replay(bot.policy)
        self._sparse = ROWS in self._replay.inputs
        self._network = _trained_network(Path(bot.name), env, options) if env else None
        self.name = "graph" if self._network is None else "network"

    @torch.no_grad()
    def decide(self, states: Positions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The greedy actions, the values, and the scores as `ExportedPolicy.scores` gives them."""
        seen = {name: torch.from_numpy(array) for name, array in states.observations.items()}
        rows, bits = legal_pairs(states.masks)
        scores = np.full((len(states.masks), self.spec.mask_bits), -np.inf, np.float32)

        def forward(observations: Observations, *pairs: Tensor) -> tuple[Tensor, Tensor]:
            if self._network is None:
                names = self._replay.inputs[: len(observations)]
                fields = (observations[name.removeprefix(FIELD)] for name in names)
                logits, values = self._replay(*fields, *pairs)
            else:
                logits, values = self._network(self._network.pack(observations), *pairs)
            scores[rows, bits] = logits.numpy() if pairs else logits.numpy()[rows, bits]
            return logits, values

        masks = torch.from_numpy(states.masks)
        head, values = evaluate(forward, self._sparse, self.spec, seen, masks)
        return head.greedy().numpy(), values.numpy(), scores


def check_parity(
    policy: ExportedPolicy, reference: Reference, states: Iterable[Positions]
) -> dict[str, Any]:
    """A decision that is not torch's is a tie if torch itself scores the two alike."""
    counts = dict.fromkeys(
        ("states", "exact_ties", "rounding_ties", "different", "wrong_values"), 0
    )
    for batch in states:
        wanted, values, scores = reference.decide(batch)
        found = policy.act(*batch, greedy=True).astype(np.int64)
        other = (found != wanted).any(axis=1)
        lost = _regrets(policy.spec, scores[other], found[other])
        size = np.abs(scores[other]).max(axis=1, initial=1, where=np.isfinite(scores[other]))
        is_tie = lost <= ROUNDING * size
        close = np.isclose(
            policy.values(batch.observations), values, VALUE_TOLERANCE, VALUE_TOLERANCE
        )
        counts["states"] += len(found)
        counts["exact_ties"] += int((lost == 0).sum())
        counts["rounding_ties"] += int((is_tie & (lost > 0)).sum())
        counts["different"] += int((~is_tie).sum())
        counts["wrong_values"] += int((~close).sum())
    passed = not (counts["different"] or counts["wrong_values"])
    return {"reference": reference.name, **counts, "passed": passed}


def _regrets(spec: Spec, scores: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """By row: the most that a component's choice falls short of the best, given those before."""
    rows, worst = np.arange(len(scores)), np.zeros(len(scores), np.float32)
    if spec.action_groups:
        totals, taken = group_scores(spec, scores), group_of_each(spec)[actions[:, 0]]
        worst = totals.max(axis=1) - totals[rows, taken]
        scores = np.where(group_of_each(spec) == taken[:, None], scores, -np.inf)
    for component, part in enumerate(split_mask(spec, scores)):
        if component in spec.depends_on:
            size, earlier = part.shape[1], actions[:, spec.depends_on[component]]
            starts = spec.mask_tables[component] + earlier * size
            part = part + scores[rows[:, None], starts[:, None] + np.arange(size)]
        worst = np.maximum(worst, part.max(axis=1) - part[rows, actions[:, component]])
    return worst


def _trained_network(folder: Path, env: Source, options: Mapping[str, Any]) -> Network | None:
    """None for a bare export, and for a user's own module, whose code no run holds."""
    if not (folder / checkpoints.MANIFEST).exists():
        return None
    saved = find_saved(folder, warn=print)
    stored = saved.holding(checkpoints.MODEL_RECORD).record["settings"]
    shape = {name: stored[name] for name in NETWORK_SETTINGS if name in stored}
    if holds_code(shape):
        return None
    with open_batch(env, 1, options=options) as batch:
        settings = NetworkSettings(**read_settings(shape, folder))
        network = build_network(batch.spec, settings, game_of(env))
    try:
        network.load_state_dict(under("network.", read_tensors(saved)))
    except RuntimeError:
        raise SparringError(
            f"The weights in {folder} do not fit this release's network, so it cannot be checked "
            "against that. Export it with --check-states 0, and then export that copy."
        ) from None
    return network.eval()
