"""Rates a round's trials against each other, where self-play leaves no fixed opponent to beat."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from envs.agents.loading import as_agent
from envs.sources import open_all_seats
from evaluation.arena import Stopped, usual_slots
from training.clock import Clock
from training.rating import judge, play_rivals, stakes_are_returns
from training.stopping import Stop
from training.sweep.plan import SweepPlan
from training.sweep.trials import JUDGING_SEED, Interrupted, Outcome

#: Every trial plays the same few, so a round's games grow only as its trials do.
MAX_PANEL = 4


def rate_trials(plan: SweepPlan, names: Sequence[str], outcomes: dict[str, Outcome]) -> None:
    """Scores each of `names` that has no score by its Elo lead over the first few of them."""
    env, games, options = (plan.judging[key] for key in ("env", "episodes", "options"))
    names = [name for name in names if "error" not in outcomes[name]]
    if not (unrated := [name for name in names if "score" not in outcomes[name]]):
        return
    with open_all_seats(env, min(games, usual_slots(env)), options) as batch, Stop() as stop:
        runs = {name: Path(plan.trials[name].settings["save_dir"]) for name in names}
        panel = [as_agent(runs[name], batch, env, greedy=False) for name in names[:MAX_PANEL]]
        how = games, stakes_are_returns(batch, env), lambda _: stop.requested, JUDGING_SEED
        for name in unrated:
            with Clock() as clock:
                agent = as_agent(runs[name], batch, env, greedy=False)
                try:
                    leads, results = play_rivals(batch, agent, panel, *how)
                except Stopped:
                    raise Interrupted from None
                # As one rival, or its own even match in the panel would outweigh its clear ones.
                elo, margin, _ = judge(leads.reshape(1, -1, batch.spec.seats), np.zeros(1))
                outcomes[name]["seconds"] += clock.seconds()
            outcomes[name] |= {"score": elo, "score_ci95": [elo - margin, elo + margin]}
            outcomes[name]["win_rate"] = results.win_rate
            plan.save()
            plan.console.say(f"Trial {name}: rating {elo:+.0f} +/- {margin:.0f}.")
