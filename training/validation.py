"""Evaluation as a run goes, on validation seeds, and the best model and graduates that it finds.

Regular validations count steps and never seconds, so that a resumed or extended run has those of an
unbroken one. Extra ones fill in a short run's curve, and shift none of them.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec.structs import replace

from envs.agents.bots import RANDOM
from envs.agents.loading import as_agent
from envs.errors import SparringError, one_line
from envs.pictures import Picture
from envs.seeds import SeedRange, draw_seeds
from envs.stored import Damaged
from envs.structs import convert
from evaluation.arena import Arena
from evaluation.breakdowns import OPPONENT, SEAT
from evaluation.intervals import games_to_clear, mean_interval, wilson_interval
from evaluation.results import WINS_SUFFIX, Results, after_opening, against
from training.logs import Row
from training.monitor import Monitor
from training.opponents import eval_opponent, fixed_opponents, opponents_in, picks_by_rating
from training.progress import Progress, stages_of
from training.rating import Rating, outcome_rates, rate, stakes_are_returns
from training.run import Run, RunRecord
from training.runs import atomic, checkpoints
from training.saving import write_export, write_model
from training.settings.schedules import WHOLE_RUN
from training.settings.schema import Settings
from training.trainer import Trainer

#: Unless `eval_every` is set: the steps trained for each move that the last evaluation took.
#: A young run improves fast, so it is evaluated sooner, each time its length doubles.
STEPS_PER_EVALUATED_MOVE, MIN_STEPS_PER_EVALUATED_MOVE = 100, 8
#: Unless `eval_every` is set, a run of enough updates is validated at least this often.
MIN_POINTS = 10
#: In a run of a set duration, those extra validations may take this share of it.
MAX_EXTRA_SHARE = 0.25
#: Unless `eval_games` is set: the counts to choose from. A rating shares its games among several
#: rivals, and looks for small differences.
GAME_COUNTS, RATED_GAME_COUNTS = (32, 128, 256), (32, 128, 256, 1024)
#: Where even the least of those would take long: the games of a point that decides nothing.
GLANCE_GAMES = 8
#: The least share of its score by which a validation clearly leads. Games that all go alike have
#: an interval of no width, though one in ten could still go otherwise.
CLEAR_LEAD = 0.1
#: A validation may take this many moves, or half an update's, or one for so many steps of the run.
MOVES_ALWAYS_AFFORDED, STEPS_PER_AFFORDED_MOVE = 2048, 100
STEPS_PER_PICTURE, MAX_STEPS_TO_A_PICTURE = 100_000, 100


def is_due(progress: Progress, settings: Settings) -> bool:
    moves = progress.evaluated_moves
    doubled = max(progress.evaluated_steps, MIN_STEPS_PER_EVALUATED_MOVE * moves)
    # The first update's figures do not wait for an evaluation, which needs the export.
    first = settings.steps_per_update + settings.n_envs
    every = settings.eval_every or min(STEPS_PER_EVALUATED_MOVE * moves, doubled) or first
    return progress.steps - progress.evaluated_steps >= every


def parts_done(progress: Progress, settings: Settings) -> float:
    """Of the run's `MIN_POINTS` equal parts."""
    return round(progress.position(settings).percent * MIN_POINTS / WHOLE_RUN, 9)


def is_extra_due(before: Progress, now: Progress, settings: Settings) -> bool:
    """Whether the update between them has ended a part of the run with no point near its end."""
    was, parts = parts_done(before, settings), parts_done(now, settings)
    if settings.eval_every or int(was) == int(parts):
        return False
    return now.steps - now.evaluated_steps >= now.steps / parts / 2


def is_picture_due(progress: Progress) -> bool:
    """At the first evaluation, and then at the first after each `STEPS_PER_PICTURE`."""
    before = progress.evaluated_steps
    return not before or progress.steps // STEPS_PER_PICTURE > before // STEPS_PER_PICTURE


def games_to_play(progress: Progress, settings: Settings) -> int:
    """For a regular validation or the last: many if a win rate ends a stage, and never a few."""
    needs_wins = settings.target_win_rate or stages_of(settings)[progress.stage].win_rate
    if needs_wins and not settings.eval_games:
        return max(GAME_COUNTS[-1], games_to_clear(settings.target_win_rate or 1))
    return settings.eval_games or max(afforded_games(progress, settings), GAME_COUNTS[0])


def afforded_games(progress: Progress, settings: Settings) -> int:
    """Few if long games would take longer than training, or if their length is not yet known."""
    moves = max(
        MOVES_ALWAYS_AFFORDED,
        settings.steps_per_update // 2,
        progress.steps // STEPS_PER_AFFORDED_MOVE,
    )
    afforded = moves * progress.evaluated_games // max(progress.evaluated_moves, 1)
    counts = RATED_GAME_COUNTS if picks_by_rating(settings) else GAME_COUNTS
    games = max((count for count in counts if count <= afforded), default=GLANCE_GAMES)
    return min(games, settings.eval_games or games)


class Played(NamedTuple):
    """One validation's games: against the evaluation opponent, against past snapshots, or both."""

    games: int
    fixed: Results | None
    rating: Rating | None

    @property
    def results(self) -> Results:
        return self.fixed or cast(Rating, self.rating).results

    @property
    def moves(self) -> int:
        both = self.fixed, self.rating and self.rating.results
        return sum(int(each.moves.sum()) for each in both if each)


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
        self._before, self._extra_seconds = run.progress, 0.0
        #: The validations so far, with one for each part that earlier launches did.
        self._points = int(parts_done(run.progress, run.settings))
        # best/ holds its own score, since it may be newer than the checkpoint that is resumed.
        self._best: RunRecord | None = None
        with contextlib.suppress(Damaged):
            self._best = convert(checkpoints.verify(run.best), RunRecord, run.best)
        if run.settings.on_graduation == "continue" and run.progress.clears_target(run.settings):
            self._play_graduate_from_now()  # An earlier launch stopped here.

    def run_if_due(self, is_last: bool) -> Row:
        """Evaluates if that is due, acts on the result, and returns its metrics."""
        run, settings, now = self._run, self._run.settings, self._run.progress
        before, self._before = self._before, now
        on_time = is_due(now, settings)
        is_extra = not (on_time or is_last)
        if is_extra and not self._wants_extra(before, now):
            return {}
        self._points += 1
        with self._monitor.off_the_clock():
            _ = self._trainer.exporter
        began, is_rated = self._monitor.seconds(), picks_by_rating(settings) and not now.graduate
        # It plays the export, so that the score belongs to the very thing that agents run.
        with atomic.scratch(run.path / "candidate") as candidate:
            with atomic.naming_failures(candidate):
                write_export(self._trainer, candidate, now.stage)
            played = self._play_enough(candidate, is_extra, is_last)
            (games, fixed, rating), results = played, played.results
            self._monitor.logs.add_breakdowns(results)
            wants_picture = is_last or (on_time and is_picture_due(now))
            if wants_picture and (picture := self._draw(candidate, results)):
                self._monitor.logs.add_picture(picture)
            # Luck would decide among few games, or fewer than best/ was chosen on.
            least = max(GAME_COUNTS[0], now.evaluated_games * is_extra)
            competes = games >= (settings.eval_games or least)
            if rating and is_rated:
                is_best = competes and self._is_top_rated(candidate, rating, games)
                score, scored = rating.elo, rating.results
            else:
                is_best = self._clearly_leads(results) or (
                    competes and self._has_top_score(results)
                )
                score, scored = results.mean_score, results

        if on_time:
            run.advance(
                evaluated_steps=now.steps, evaluated_games=games, evaluated_moves=played.moves
            )
            if rating and competes:
                self._trainer.league.climb(now.steps, rating.elo, rating.margin)
        if fixed and not is_extra:
            # Repeats count, or a game too short for an opening could never graduate.
            assured = wilson_interval(int((fixed.outcomes > 0).sum()), len(fixed.seeds))[0]
            run.advance(win_rate=fixed.win_rate, assured_win_rate=assured)
        if is_best:
            self._best = write_model(run, self._trainer, run.best, score, scored)
        parts = [_fixed_text(fixed) if fixed else "", _rating_text(rating) if rating else ""]
        text = "; ".join(filter(None, parts if is_rated else reversed(parts)))
        run.console.say(
            f"Validation at {now.steps:,} steps: {text}{', the best so far' * is_best}."
        )
        if is_extra:
            self._extra_seconds += self._monitor.seconds() - began
        elif run.progress.clears_target(settings):
            self._graduate(results)
        rated = rating.figures().items() if rating else ()
        return _metrics(results) | {f"rating/{name}": value for name, value in rated}

    def _wants_extra(self, before: Progress, now: Progress) -> bool:
        settings = self._run.settings
        if not settings.duration or settings.eval_every:
            return is_extra_due(before, now, settings)
        # A long validation can take up a whole part, which the next updates then make up for.
        is_behind = self._points < int(parts_done(now, settings))
        is_afforded = self._extra_seconds <= MAX_EXTRA_SHARE * settings.duration
        return is_afforded and (is_behind or is_extra_due(before, now, settings))

    def _play_enough(self, export: Path, is_extra: bool, is_last: bool) -> Played:
        now, settings = self._run.progress, self._run.settings
        games = afforded_games(now, settings) if is_extra else games_to_play(now, settings)
        is_decisive = is_last or settings.eval_games or games > GAME_COUNTS[0]
        if now.evaluated_games or (is_decisive and not is_extra):
            return self._play_all(export, games)
        # The first games show how many more are affordable.
        glance = self._play_all(export, afforded_games(now, settings))
        measured = replace(now, evaluated_games=glance.games, evaluated_moves=glance.moves)
        games = afforded_games(measured, settings)
        return glance if games == glance.games else self._play_all(export, games)

    def _play_all(self, export: Path, games: int) -> Played:
        ladder, fixed = self._trainer.league.ladder, None
        rating = self._rate(export, games, ladder) if ladder else None
        if self._plays_fixed or self._run.progress.graduate or not rating:
            fixed = self._play(export, games, 0)
            if opening := fixed.needed_opening:
                fixed = self._play(export, games, opening)
        return Played(games, fixed, rating)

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

    def _clearly_leads(self, results: Results) -> bool:
        """Whether its whole interval is above `best/`, so that more games would say the same.

        Otherwise a run that is stopped early could keep a far weaker model than its curve shows.
        """
        run, best = self._run, self._best
        if len(results.seeds) < GAME_COUNTS[0] or not (best and run.has_task_of(best)):
            return False
        is_repeat = best.progress.steps > run.progress.steps
        if is_repeat or best.score is None or best.score_opening != results.opening:
            return False
        mean, ends = results.mean_score, results.summary()["score_ci95"]
        return bool(ends and best.score < min(ends[0], mean - CLEAR_LEAD * abs(mean)))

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
    if (distinct := results.distinct) is not None:
        row["eval/distinct_games"] = len(distinct)
    else:
        for name, values in (("score", results.scores), ("return", results.returns)):
            if ends := mean_interval(values):
                row[f"eval/{name}_margin"] = (ends[1] - ends[0]) / 2
    if results.opponent:
        row[f"eval/win_rate_against/{results.opponent}"] = results.win_rate
    for by, labels in ((SEAT, results.seats), (OPPONENT, results.members)):
        if labels is not None and len(names := np.unique(labels)) > 1:
            rates = {name: float((results.outcomes[labels == name] > 0).mean()) for name in names}
            row |= {f"eval/win_rate_by_{by}/{name}": rate for name, rate in rates.items()}
    wins = (stat for stat in results.spec.stats if stat.endswith(WINS_SUFFIX))
    return row | {f"eval/{stat}": int(results.stat(stat).sum()) for stat in wins}
