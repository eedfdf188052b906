"""What a replay says of a move: its name and, for a policy, its likeliest actions and value."""

from __future__ import annotations

import numpy as np

from envs.agents.policies import ExportBot
from envs.agents.protocol import Agent
from envs.batch import Batch
from envs.masks import split_mask
from envs.spec import Spec
from evaluation.replays.schema import Move, fit_name

TOP_ACTIONS = 5
#: Significant digits stored of a probability or a value.
DIGITS = 4
#: Beam width where one component depends on another. Otherwise `count` is enough to be exact.
DEPENDENT_BEAM = 64


def describe_move(
    batch: Batch, seat: int, action: np.ndarray, agent: Agent, memory: np.ndarray
) -> Move:
    """Before the action is played. `memory` is the seat's, from before the agent chose."""
    values, reals = np.split(action, [len(batch.spec.components)])
    name = fit_name(batch.action_name(0, seat, action))
    move = Move(seat, values.astype(np.int64).tolist(), name, reals=reals.tolist())
    if not isinstance(agent, ExportBot) or agent.layout_in(batch):
        return move
    out = batch.buffers
    fields = {name: array[:, seat] for name, array in out.observations.items()}
    own = np.pad(memory, (0, agent.memory_size))[None, : agent.memory_size]
    scores, returns = agent.assess(fields, out.masks[:, seat], own if own.size else None)
    move.value = _short(returns[0])
    if not len(values):
        return move
    actions, chances, move.pick = likeliest(batch.spec, scores[0], values.astype(int), TOP_ACTIONS)
    if len(reals):
        actions = np.hstack([actions, np.tile(reals, (len(actions), 1))])
    move.top = [
        (
            move.name if place == move.pick else fit_name(batch.action_name(0, seat, each)),
            _short(min(chance, 1)) or 0.0,
        )
        for place, (each, chance) in enumerate(zip(actions, chances, strict=True))
    ]
    return move


def _short(number: float) -> float | None:
    return float(f"{number:.{DIGITS}g}") if np.isfinite(number) else None


def likeliest(
    spec: Spec, scores: np.ndarray, played: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """The best actions [place, component], their chances, and the place of `played` among them.

    `scores` are one row's logits by mask bit. `played` is added at the end if it is not among them.
    """
    width = DEPENDENT_BEAM if spec.depends_on else count
    # Row 0 follows `played`, and the others are the beam.
    actions, totals = np.stack([played, played]).astype(np.int64), np.zeros(2)
    for component, logits in enumerate(split_mask(spec, scores.astype(np.float64))):
        if np.count_nonzero(logits > -np.inf) == 1:
            continue
        if (earlier := spec.depends_on.get(component)) is not None:
            starts = spec.mask_tables[component] + actions[:, earlier] * len(logits)
            logits = logits + scores[starts[:, None] + np.arange(len(logits))]
        shifted = logits - logits.max(axis=-1, keepdims=True)
        longer = totals[:, None] + shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
        beam = longer[1:].ravel()
        legal = np.flatnonzero(beam > -np.inf)
        kept = legal[np.argsort(-beam[legal], kind="stable")[:width]]
        rows, values = np.divmod(kept, longer.shape[1])
        actions = actions[np.append(0, rows + 1)]
        actions[1:, component] = values
        totals = np.append(longer[0, played[component]], beam[kept])
    shown = list(range(1, min(count + 1, len(actions))))
    same = [place for place, row in enumerate(shown) if (actions[row] == played).all()]
    shown += [] if same else [0]
    return actions[shown], np.exp(totals[shown]), same[0] if same else len(shown) - 1
