"""Evaluation as a run goes, on validation seeds, and the best model and graduates that it finds.

All of it counts steps and never seconds, so that a resumed run evaluates as an unbroken one does.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, cast

from envs.agents.bots import RANDOM
from envs.agents.loading import as_agent
from envs.errors import SparringError, one_line
from envs.pictures import Picture
from envs.seeds import SeedRange, draw_seeds
from envs.stored import Damaged
from envs.structs import convert
from evaluation.arena import Arena
from evaluation.intervals import games_to_clear, wilson_interval
from evaluation.results import WINS_SUFFIX, Results, after_opening, against
from training.logs import Row
from training.monitor import Monitor
from training.opponents import eval_opponent, fixed_opponents, opponents_in, picks_by_rating
from training.progress import Progress, stages_of
from training.rating import Rating, outcome_rates, rate, stakes_are_returns
from training.run import Run, RunRecord
from training.runs import atomic, checkpoints
from training.saving import write_export, write_model
from training.settings.schema import Settings
from training.trainer import Trainer

#: Unless `eval_every` is set: the steps trained for each move that the last evaluation took.
#: A young run improves fast, so it is evaluated sooner, each time its length doubles.
STEPS_PER_EVALUATED_MOVE, MIN_STEPS_PER_EVALUATED_MOVE = 100, 8
#: Unless `eval_games` is set: the counts to choose from, and the moves that they may take.
GAME_COUNTS = (8, 32, 128, 256)
#: A rating shares its games among several rivals, and looks for small differences.
RATED_GAME_COUNTS = (32, 128, 256, 1024)
MOVES_ALWAYS_AFFORDED, STEPS_PER_AFFORDED_MOVE = 2048, 100
STEPS_PER_PICTURE, MAX_STEPS_TO_A_PICTURE = 100_000, 100


def is_due(progress: Progress, settings: Settings) -> bool:
    moves = progress.evaluated_moves
    doubled = max(progress.evaluated_steps, MIN_STEPS_PER_EVALUATED_MOVE * moves)
    # The first update's figures do not wait for an evaluation, which needs the export.
    first = settings.steps_per_update + settings.n_envs
    every = settings.eval_every or min(STEPS_PER_EVALUATED_MOVE * moves, doubled) or first
    return progress.steps - progress.evaluated_steps >= every


def is_picture_due(progress: Progress) -> bool:
    """At the first evaluation, and then at the first after each `STEPS_PER_PICTURE`."""
    before = progress.evaluated_steps
    return not before or progress.steps // STEPS_PER_PICTURE > before // STEPS_PER_PICTURE


def games_to_play(progress: Progress, settings: Settings) -> int:
    """Few if long games would take longer than training, but many if a win rate ends a stage."""
    if settings.eval_games:
        return settings.eval_games
    if settings.target_win_rate or stages_of(settings)[progress.stage].win_rate:
        return max(GAME_COUNTS[-1], games_to_clear(settings.target_win_rate or 1))
    counts = RATED_GAME_COUNTS if picks_by_rating(settings) else GAME_COUNTS
    if not progress.evaluated_games:
        return counts[0]
    moves = max(MOVES_ALWAYS_AFFORDED, progress.steps // STEPS_PER_AFFORDED_MOVE)
    afforded = moves * progress.evaluated_games // max(progress.evaluated_moves, 1)
    return max((count for count in counts if count <= afforded), default=counts[0])


def plays_fixed_opponent(settings: Settings) -> bool:
    """A rated run plays `random` only if it was named, or if a win rate decides something."""
    needs_wins = settings.target_win_rate or any(each.win_rate for each in stages_of(settings))
    if not picks_by_rating(settings) or needs_wins or fixed_opponents(settings):
        return True
    return bool(eval_opponent(settings) != RANDOM)


class Validation:
    def __init__(self, run: Run, trainer: Trainer, monitor: Monitor) -> None:
        self._run, self._trainer, self._monitor, self._can_draw = run, trainer, monitor, True
        self._plays_fixed = plays_fixed_opponent(run.settings)
        # best/ holds its own score, since it may be newer than the checkpoint that is resumed.
        self._best: RunRecord | None = None
        with contextlib.suppress(Damaged):
            self._best = convert(checkpoints.verify(run.best), RunRecord, run.best)
        if run.settings.on_graduation == "continue" and run.progress.clears_target(run.settings):
            self._play_graduate_from_now()  # An earlier launch stopped here.

    def run_if_due(self, is_last: bool) -> Row:
        """Evaluates if that is due, acts on the result, and returns its metrics."""
        run, now = self._run, self._run.progress
        on_time = is_due(now, run.settings)
        if not (on_time or is_last):
            return {}
        # It plays the export, so that the score belongs to the very thing that agents run.
        with atomic.scratch(run.path / "candidate") as candidate:
            with atomic.naming_failures(candidate):
                write_export(self._trainer, candidate, now.stage)
            games = games_to_play(now, run.settings)
            ladder, fixed = self._trainer.league.ladder, None
            rating = self._rate(candidate, games, ladder) if ladder else None
            if self._plays_fixed or now.graduate or not rating:
                fixed = self._play(candidate, games, 0)
                if opening := fixed.needed_opening:
                    fixed = self._play(candidate, games, opening)
            played = [each for each in (fixed, rating and rating.results) if each]
            results = played[0]
            if (is_last or is_picture_due(now)) and (picture := self._draw(candidate, results)):
                self._monitor.logs.add_picture(picture)
            is_rated = picks_by_rating(run.settings) and not now.graduate
            is_top_rated = rating and is_rated and self._is_top_rated(candidate, rating, games)

        if on_time:  # The extra one at the end must not shift those of an extended run.
            moves = sum(int(each.moves.sum()) for each in played)
            run.advance(evaluated_steps=now.steps, evaluated_games=games, evaluated_moves=moves)
            if rating:
                self._trainer.league.climb(now.steps, rating.elo, rating.margin)
        if fixed:
            # Repeats count, or a game too short for an opening could never graduate.
            assured = wilson_interval(int((fixed.outcomes > 0).sum()), len(fixed.seeds))[0]
            run.advance(win_rate=fixed.win_rate, assured_win_rate=assured)
        parts = [_fixed_text(fixed)] if fixed else []
        if rating and is_rated:
            is_best, parts = is_top_rated, [*parts, _rating_text(rating)]
            score, scored = rating.elo, rating.results
        else:
            is_best, score, scored = self._has_top_score(results), results.mean_score, results
            parts = [_rating_text(rating), *parts] if rating else parts
        if is_best:
            self._best = write_model(run, self._trainer, run.best, score, scored)
        best = ", the best so far" if is_best else ""
        run.console.say(f"Validation at {now.steps:,} steps: {'; '.join(parts)}{best}.")
        if run.progress.clears_target(run.settings):
            self._graduate(results)
        rated = rating.figures().items() if rating else ()
        return _metrics(results) | {f"rating/{name}": value for name, value in rated}

    def _play_graduate_from_now(self) -> None:
        steps = self._run.progress.steps
        self._trainer.league.promote_graduate(steps)
        self._trainer.close_arena()
        self._run.advance(graduate=steps, win_rate=None)
        self._run.console.say("The graduate is the opponent from now on.")

    def _play(self, export: Path, games: int, opening: int) -> Results:
        ended: list[int] = []
        results = self._trainer.play(
            export,
            draw_seeds(SeedRange.VALIDATION, 0, games),
            opening,
            lambda: self._monitor.should_stop(f"validating: {sum(ended):,} of {games:,} games"),
            ended.append,
        )
        return results.with_forfeits_drawn()

    def _rate(self, export: Path, games: int, rivals: Sequence[tuple[Any, float]]) -> Rating:
        env, trainer = self._run.settings.env, self._trainer
        arena = trainer.open_arena(self._run.settings.eval_games or RATED_GAME_COUNTS[-1])
        batch = opponents_in(arena)
        assert batch is not None
        load = partial(as_agent, batch=batch.inner, source=env, greedy=False)
        rivals = [(load(each) if isinstance(each, Path) else each, elo) for each, elo in rivals]

        def stop(ended: int) -> bool:
            return self._monitor.should_stop(f"rating: {ended:,} of {games:,} games")

        return rate(batch.inner, load(export), rivals, games, stakes_are_returns(batch, env), stop)

    def _draw(self, export: Path, results: Results) -> Picture | None:
        """Plays the start of the first game again. None if the env draws nothing."""
        if not self._can_draw:
            return None
        batch = self._trainer.open_arena(1)
        agent = as_agent(export, batch, self._run.settings.env, greedy=None)
        arena, steps = Arena(batch, [agent]), min(results.moves[0] // 2, MAX_STEPS_TO_A_PICTURE)
        try:
            arena.start(results.seeds[:1])
            batch.picture(0)  # So that an env with no picture plays no game for one.
            for _ in islice(iter(arena.playing.any, False), steps):
                arena.step()
            return batch.picture(0)
        except Exception as error:  # A broken `render` must not end the run.
            if not isinstance(error, SparringError):
                self._run.console.warn(
                    f"The env cannot be drawn ({one_line(error)}). Training goes on."
                )
            self._can_draw = False
            return None

    def _has_top_score(self, results: Results) -> bool:
        """Both are judged on the same games, and a tie goes to the one that has trained longer."""
        run, games = self._run, len(results.seeds)
        if not (best := self._holder()):
            return True
        if (best.score_games, best.score_opening) != (games, results.opening):
            if best.progress.steps > run.progress.steps:
                return False  # A repeat after a resume, which best/ has already beaten.
            best.score = self._play(run.best, games, results.opening).mean_score
            best.score_games, best.score_opening = games, results.opening
        return results.mean_score >= cast(float, best.score)

    def _is_top_rated(self, export: Path, rating: Rating, games: int) -> bool:
        """A lower rating counts only if an earlier policy clearly wins, and is otherwise a tie.

        Near an equilibrium all matches are even, so the highest rating is mostly luck. It may also
        go to a policy that exploits weak ones, and can be exploited itself.
        """
        if not (best := self._holder()):
            return True
        run, elo = self._run, cast(float, best.score)
        is_repeat = best.progress.steps > run.progress.steps
        if is_repeat or (rating.is_beaten and rating.elo < elo):
            return False
        # best/ may be far above every rung, as it is when a finished run is extended.
        return rating.elo >= elo or not self._rate(export, games, [(run.best, elo)]).is_beaten

    def _holder(self) -> RunRecord | None:
        """The record of `best/`, if its score compares with a new one. If not, it is set aside."""
        run, best = self._run, self._best
        if best and best.score is not None and run.has_task_of(best):
            return best
        if run.best.exists():
            why = "The task has changed" if best else "best/ is damaged"
            if best and run.has_task_of(best, rated=False):
                why = "Self-play's rating picks the best model"
            aside = run.move_aside([run.best])
            run.console.say(f"{why}, so the earlier best model is now in {aside}.")
        return None

    def _graduate(self, results: Results) -> None:
        run, target = self._run, self._run.graduate(self._run.progress.steps)
        if target.exists():  # From before a rollback.
            aside = run.move_aside([target])
            self._run.console.say(f"The earlier {target} is now in {aside}.")
        write_model(run, self._trainer, target, results.mean_score, results)
        self._run.console.say(
            f"Graduated: the win rate is at least {run.progress.assured_win_rate:.1%}, by its 95% "
            f"interval. The policy is in {target}."
        )
        if run.settings.on_graduation == "continue":
            self._play_graduate_from_now()


def _fixed_text(results: Results) -> str:
    summary = results.summary()
    wins = "".join(f", {stat} {summary[stat]:,}" for stat in results.shown_wins)
    if forfeited := results.forfeited_games:
        wins += f", with {len(forfeited):,} forfeited and counted as drawn"
    return (
        f"mean {results.score_name} {results.mean_score:.4g}, {results.win_rate:.1%} won of "
        f"{len(results.seeds):,} games{against(results.opponent)}"
        f"{after_opening(results.opening)}{wins}"
    )


def _rating_text(rating: Rating) -> str:
    won, drawn, lost = outcome_rates(rating.results.outcomes).values()
    return (
        f"rating {round(rating.elo):+} +/- {rating.margin:.0f}, with {won:.0%} won, {drawn:.0%} "
        f"drawn and {lost:.0%} lost of {len(rating.results.seeds):,} games against past snapshots"
    )


def _metrics(results: Results) -> Row:
    row = {
        "eval/games": len(results.seeds),
        **{f"eval/{name}": share for name, share in outcome_rates(results.outcomes).items()},
        "eval/score": results.mean_score,
        "eval/return": float(results.returns.mean()),
    }
    if results.opponent:
        row[f"eval/win_rate_against/{results.opponent}"] = results.win_rate
    wins = (stat for stat in results.spec.stats if stat.endswith(WINS_SUFFIX))
    return row | {f"eval/{stat}": int(results.stat(stat).sum()) for stat in wins}
