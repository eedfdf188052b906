"""What a replay says of a move: its name and, for a policy, its likeliest actions and value."""

from __future__ import annotations

import numpy as np

from envs.agents.policies import ExportBot
from envs.agents.protocol import Agent
from envs.agents.thoughts import likeliest
from envs.batch import Batch
from evaluation.replays.schema import Move, fit_name

TOP_ACTIONS = 5
#: Significant digits stored of a probability or a value.
DIGITS = 4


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
