"""Real decisions to check an export on. This module loads no torch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from envs.agents.policies import ExportBot
from envs.errors import SparringError
from envs.masks import forced_actions
from envs.registry import affordable_slots
from envs.seeds import SeedRange, draw_seeds
from envs.sources import Source, open_batch
from envs.wrappers import without_waits
from training.ppo.interface import Positions
from training.settings.stored import inherit

#: Each slot gives about this many decisions, so that they come from late in games too.
STATES_PER_SLOT = 500
STATES_AT_A_TIME = 256


def env_of(
    bot: ExportBot, env: Source | None, env_args: Mapping[str, Any] | None
) -> tuple[Source, dict[str, Any]]:
    """The env and options that the policy was trained with, under those that are given."""
    if not (env or bot.env_id):
        raise SparringError(
            f"{bot.name} was trained on an env that has no id. Name the function that builds it, "
            "as --env my_module:build_env."
        )
    given = {"env_args": dict(env_args or {}), **({"env": env} if env else {})}
    is_own = not isinstance(env, str) or env == bot.env_id
    stored = {"env": bot.env_id, "env_args": bot.policy.meta["options"] if is_own else {}}
    kept = inherit(stored, given, bot.name)
    return env or kept["env"], kept["env_args"] | given["env_args"]


def real_states(
    bot: ExportBot, env: Source, options: Mapping[str, Any], count: int
) -> Iterator[Positions]:
    """`count` decisions with a choice in them, from validation games that `bot` samples."""
    slots = affordable_slots(env, min(-(-count // STATES_PER_SLOT), STATES_AT_A_TIME))
    rng = np.random.default_rng(0)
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
