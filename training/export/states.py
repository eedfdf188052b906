"""Real decisions to check an export on. This module loads no torch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from envs.agents.policies import ExportBot
from envs.masks import forced_actions
from envs.seeds import SeedRange, draw_seeds
from envs.sources import Source, open_batch
from envs.wrappers import without_waits
from evaluation.arena import slots_for
from training.ppo.interface import Positions

#: Each slot gives about this many decisions, so that they come from late in games too.
STATES_PER_SLOT = 500
STATES_AT_A_TIME = 256


def real_states(
    bot: ExportBot, env: Source, options: Mapping[str, Any], count: int
) -> Iterator[Positions]:
    """`count` decisions with a choice in them, from validation games that `bot` plays by sampling."""
    slots, rng = slots_for(env, -(-count // STATES_PER_SLOT)), np.random.default_rng(0)
    with open_batch(env, slots, skip_forced=True, options=options) as opened:
        bot.check(opened)
        batch = without_waits(opened)
        out, gathered, rows = batch.buffers, [], 0
        batch.reset(seeds=draw_seeds(SeedRange.VALIDATION, 0, slots))
        idle = 0
        while count:
            seen = {name: array[:, 0] for name, array in out.observations.items()}
            free = np.flatnonzero(~forced_actions(batch.spec, out.masks[:, 0])[0])[: count - rows]
            gathered.append(Positions({n: a[free] for n, a in seen.items()}, out.masks[free, 0]))
            rows, idle = rows + len(free), 0 if len(free) else idle + 1
            if idle > batch.spec.max_decisions:
                return  # The env never offers a choice.
            if rows >= min(STATES_AT_A_TIME, count):
                yield _joined(gathered)
                count, gathered, rows = count - rows, [], 0
            batch.step(bot.policy.act(seen, out.masks[:, 0], False, rng)[:, None])
            if out.ended.any():
                batch.reset(out.ended)


def _joined(parts: list[Positions]) -> Positions:
    names = parts[0].observations
    seen = {name: np.concatenate([part.observations[name] for part in parts]) for name in names}
    return Positions(seen, np.concatenate([part.masks for part in parts]))
