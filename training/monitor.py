"""Follows a run as it trains: keeps its time, works out its metrics, and shows them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.logger import Logger

from envs.agents.bots import RANDOM
from envs.agents.protocol import name_of
from envs.figures import figure_means
from envs.spec import Spec
from envs.stored import MB
from training.clock import Clock
from training.logs import Logs, Row
from training.opponents import has_opponent
from training.ppo.interface import Collected, Episodes, Updated
from training.rating import outcome_rates
from training.run import Run
from training.saving import write_export
from training.settings.schema import SETTINGS
from training.stopping import Abandoned, Stop
from training.trainer import Trainer
from training.watching.live import LivePage

LOGGED_SETTINGS = (
    *("policy_lr", "critic_lr", "ppo_ent_coef", "ppo_clip_range"),
    *("ppo_barrier_coef", "ppo_kl_coef"),
    *("gae_gamma", "gae_lambda", "value_coef", "max_grad_norm"),
)


@contextlib.contextmanager
def monitoring(run: Run, trainer: Trainer, stop: Stop) -> Iterator[Monitor]:
    with (
        Logs(run, trainer.spec, has_opponent(trainer.batches[0])) as logs,
        LivePage(run.settings, run.console, lambda: run.finished) as page,
        _callbacks(trainer, logs) as callback,
        run.console.showing_progress(run.position.percent),
        Clock() as clock,
    ):
        with contextlib.suppress(Abandoned), stop.abandonable():
            page.start(run.progress, partial(write_export, trainer))
        offset = run.progress.seconds - clock.seconds()
        yield Monitor(run, trainer, stop, logs, page, callback, clock, offset)


@dataclass
class Monitor:
    run: Run
    trainer: Trainer
    stop: Stop
    logs: Logs
    page: LivePage
    #: The user's SB3 callbacks, as one.
    callback: BaseCallback | None
    clock: Clock
    #: From the clock's time to the run's.
    offset: float
    _elo: float | None = None

    def seconds(self) -> float:
        """The run's training time, over all its launches."""
        return self.offset + self.clock.seconds()

    @contextlib.contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """For the part of starting that waits until after the first update."""
        before = self.seconds()
        yield
        self.offset -= self.seconds() - before

    def should_stop(self, doing: str = "training") -> bool:
        """Long work calls this at every step, so it also shows that the run is alive."""
        self.run.console.show_busy(self.seconds(), doing)
        return self.stop.is_overdue()

    def count(self, collected: Collected, updated: Updated | None) -> Row:
        """Moves the run's progress past an update, and returns its metrics."""
        self.stop.abandon_if_overdue()  # A stop has cut the update short.
        run, trainer, model = self.run, self.trainer, self.trainer.model
        before = run.progress.seconds
        run.advance(steps=model.num_timesteps, seconds=self.seconds())
        seconds = run.progress.seconds - before
        used = (n for n in LOGGED_SETTINGS if SETTINGS[n].only in (None, run.settings.algorithm))
        trained = {name: getattr(model.settings, name) for name in used}
        trained |= updated.figures() if updated else {}
        row: Row = {
            "steps": run.progress.steps,
            "updates": model.updates,
            "samples_optimized": model.samples_optimized,
            "seconds": run.progress.seconds,
            "steps_per_s": collected.decisions / seconds if seconds else 0.0,
            **({"stage": run.progress.stage + 1} if trainer.settings.curriculum else {}),
            "collect/decisions": collected.decisions,
            "collect/moves": collected.moves,
            "collect/failures": len(collected.failures),
            "collect/seconds": collected.seconds,
            "collect/env_seconds": collected.env_seconds,
            **_episode_metrics(collected.episodes, trainer.spec),
            **figure_means(collected.figures),
            **{f"train/{name}": value for name, value in trained.items()},
            **trainer.figures(),
            **{f"memory/{place}_mb": used // MB for place, (used, _) in trainer.memory().items()},
        }
        # The league counts the games against each member of a mix.
        if "game/count" in row and has_opponent(trainer.batches[0]) and not trainer.league.is_mix:
            name = name_of(trainer.settings.opponent or RANDOM)
            row[f"games_against/{name}"] = row["game/count"]
            for kind in ("win", "draw", "loss"):
                row[f"{kind}_rate_against/{name}"] = row[f"game/{kind}_rate"]
        return row

    def report(self, collected: Collected, row: Row) -> None:
        run, console = self.run, self.run.console
        if collected.failures:
            console.warn(f"A fault in the env cut an episode short: {collected.failures[0]}")
        if collected.stopped:
            console.say("A callback asked to stop.")
            self.stop.request()
        self.logs.record(row)
        text = f"{row['steps']:,} steps  {row['steps_per_s']:,.0f}/s"
        self._elo = row.get("rating/elo", self._elo)
        if self._elo is not None:  # In self-play the return stays near zero.
            text += f"  rating {round(self._elo):+}"
        elif "episode/return" in row:
            text += f"  return {row['episode/return']:.3g}"
        console.show(run.position.percent, run.progress.seconds, text)
        self.page.offer(run.progress)


@contextlib.contextmanager
def _callbacks(trainer: Trainer, logs: Logs) -> Iterator[BaseCallback | None]:
    settings, model = trainer.settings, trainer.model
    model.set_logger(logs.logger)
    try:
        if not settings.extensions:
            yield None
            return
        callback = CallbackList(list(settings.extensions))
        callback.init_callback(model)
        callback.on_training_start({"self": model, "total_timesteps": settings.timestep_limit}, {})
        yield callback
        callback.on_training_end()
    finally:  # The model outlives the run's logs.
        model.set_logger(Logger(None, []))


def _episode_metrics(episodes: Episodes, spec: Spec) -> Row:
    row: Row = {}
    games = episodes.select(episodes.game_over)
    for group, ended in (("episode", episodes), ("game", games)):
        if len(ended):
            row[f"{group}/count"] = len(ended)
            row[f"{group}/win_rate"] = float((ended.outcomes > 0).mean())
    if len(episodes):
        row["episode/return"] = float(episodes.returns.mean())
        row["episode/length"] = float(episodes.lengths.mean())
        row["episode/truncated"] = float(episodes.truncated.mean())
        terms = zip(spec.reward_terms, episodes.reward_terms.mean(axis=0).tolist(), strict=True)
        row |= {f"reward/{term}": mean for term, mean in terms}
    if len(games):
        row |= {f"game/{name}": share for name, share in outcome_rates(games.outcomes).items()}
        row["game/return"] = float(games.game_returns.mean())
        stats = zip(spec.stats, games.stats.mean(axis=0).tolist(), strict=True)
        row |= {f"game/{stat}": mean for stat, mean in stats if stat not in spec.labels}
    return row
