"""Compares runs: groups their seeds, scores them, and says what does not compare."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from envs.agents.loading import AgentSource
from envs.errors import SparringError, whole_number
from envs.sources import Source
from evaluation.arena import MAX_EPISODES
from evaluation.comparing.finals import Final, TestGames, last_validation, play_best_models
from evaluation.comparing.groups import (
    UNSET,
    Group,
    curves_of,
    differing,
    differing_settings,
    group_runs,
)
from evaluation.comparing.result import TEST, VALIDATION, RunComparison
from evaluation.comparing.runs import OPTION, StoredRun, find_runs, read_runs
from evaluation.curves import fixed_validations, opponent_in
from evaluation.intervals import mean_over_seeds
from evaluation.values import find_env

VERSION = 1
RUNS_NAMED = 5


def compare_runs(
    *runs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    episodes: int | None = None,
    env: Source | None = None,
    options: Mapping[str, Any] | None = None,
    opponent: AgentSource | None = None,
    seed: int = 0,
    figures: Sequence[str] = (),
    threads: int = 1,
    show_progress: bool = True,
) -> RunComparison:
    """What `python -m evaluation.compare` prints, as JSON that has `plot()` and `save(path)`.

    Args:
        runs: Folders or `Learner`s: of runs, of their seeds, of a sweep, or that hold any of those.
        episodes: The test games of each run's best model. Unset, as many of 1,000 as take about
            ten seconds in all. With 0 nothing is played, and each run's last validation counts.
        env, options, opponent: Those of the test games, in place of each run's own.
        figures: Keys of the metrics to draw, in place of the usual ones.
    """
    given = [one for each in runs for one in (each if isinstance(each, list | tuple) else [each])]
    figures = [figures] if isinstance(figures, str) else list(map(str, figures))
    if episodes is not None:
        episodes = whole_number("episodes", episodes, 0, MAX_EPISODES)
    is_chosen = bool(episodes or env or options or opponent)
    if episodes == 0 and is_chosen:
        raise SparringError("An env, options or an opponent are for test games. Give episodes too.")
    found = read_runs(find_runs(given), figures)
    if not (begun := [run for run in found if run.rows]):
        raise SparringError(f"{found[0].path} has not trained yet. Compare it once it has.")
    _check_same_game(begun)
    groups = group_runs(begun)
    judged = [run for group in groups for run in group.judged]
    notes = [*_run_notes(found, groups)]

    source, opening, finals = VALIDATION, 0, list(map(last_validation, judged))
    if episodes != 0:
        seed = whole_number("seed", seed, 0)
        test = TestGames(episodes, env and find_env(env), options or {}, opponent, seed, threads)
        try:
            played, opening = play_best_models(judged, test, show_progress)
            source, finals = TEST, [*played]
        except SparringError as error:
            if is_chosen:
                raise
            notes.append(f"No test games were played: {error}")
    by_path = {run.path: final for run, final in zip(judged, finals, strict=True) if final}

    names, newer = differing_settings(groups)
    if newer:
        notes.append(f"Some runs are older than these settings, which the rest have: {newer}.")
    settings = [_describe(group, names, by_path) for group in groups]
    unlike = differing([final.games for final in by_path.values()])
    if not unlike:
        _rank(settings)
    notes[:0] = _game_notes(begun, unlike)
    measure = begun[0].measure
    result = RunComparison(
        version=VERSION,
        env=" and ".join(dict.fromkeys(run.env for run in begun)),
        measure=measure.title,
        source=source,
        **({"opening": opening} if opening else {}),
        comparable=not unlike,
        **({"figures": figures} if figures else {}),
        differing=names,
        settings=settings,
        notes=notes,
    )
    places = {each["name"]: place for place, each in enumerate(settings)}
    groups.sort(key=lambda group: places[group.name])
    result.curves, result.is_rate = curves_of(groups, figures), measure.is_rate
    result.curves_compare = not differing([run.games for run in begun])
    return result


def _check_same_game(runs: Sequence[StoredRun]) -> None:
    first = runs[0]
    for run in runs:
        if (run.game, run.measure) != (first.game, first.measure):
            whose = [f"{each.env}, ranked by {each.measure.title}" for each in (first, run)]
            raise SparringError(
                f"{first.path} is a run of {whose[0]}, and {run.path} of {whose[1]}. Their scores "
                "do not compare: give the runs of one game at a time."
            )


def _describe(group: Group, names: Sequence[str], finals: Mapping[Path, Final]) -> dict[str, Any]:
    scored = [finals[run.path] for run in group.runs if run.path in finals]
    setting: dict[str, Any] = {
        "name": group.name,
        "folder": str(group.folder),
        "values": {name: group.settings.get(name, UNSET) for name in names},
        "seeds": len(scored),
        "steps": round(sum(run.steps for run in group.judged) / len(group.judged)),
        "seconds": sum(run.seconds for run in group.judged) / len(group.judged),
        "finished": group.judged[0].finished,
    }
    if scored:
        is_rate = group.runs[0].measure.is_rate
        scores = [(each.score, each.ci95) for each in scored]
        rates = [(each.win_rate, each.win_rate_ci95) for each in scored]
        setting["score"], setting["ci95"] = mean_over_seeds(scores, is_rate)
        setting["win_rate"], setting["win_rate_ci95"] = mean_over_seeds(rates, is_rate=True)
        setting["interval_over"] = "seeds" if len(scored) > 1 else "games"
        setting["opponent"] = scored[0].opponent
    runs = []
    for run in group.runs:
        own = {"path": str(run.path), "seed": run.seed, "finished": run.finished}
        own |= {"steps": run.steps, "seconds": run.seconds}
        if final := finals.get(run.path):
            own |= {"score": final.score, "ci95": final.ci95, "episodes": final.episodes}
        runs.append(own)
    return setting | {"runs": runs}


def _rank(settings: list[dict[str, Any]]) -> None:
    """Puts the best first. Only seeds can tell whether another setting is truly behind it."""
    settings.sort(key=lambda each: -each.get("score", -math.inf))
    best = settings[0]
    for each in settings[1:]:
        if "score" not in each:
            continue
        each["difference"] = gap = each["score"] - best["score"]
        if min(each["seeds"], best["seeds"]) > 1:
            (low, high), (best_low, best_high) = each["ci95"], best["ci95"]
            # Newcombe's way of joining two intervals that need not be even about their means.
            below = math.hypot(each["score"] - low, best_high - best["score"])
            above = math.hypot(high - each["score"], best["score"] - best_low)
            each["difference_ci95"] = [gap - below, gap + above]
            each["significant"] = gap + above < 0


def _game_notes(runs: Sequence[StoredRun], unlike: Sequence[str]) -> Iterator[str]:
    def listed(names: Sequence[str]) -> str:
        return ", ".join(name.removeprefix(OPTION) for name in names)

    if unlike:
        yield (
            f"These runs played different games, which differ in {listed(unlike)}. So their scores "
            "do not compare, and they are not ranked. To test them all on the same games, give "
            "--opponent, --env-arg or --env."
        )
    if names := differing([run.games for run in runs]):
        yield f"The curves do not compare, since their games differ in {listed(names)}."


def _run_notes(runs: Sequence[StoredRun], groups: Sequence[Group]) -> Iterator[str]:
    def note(chosen: Sequence[StoredRun], text: str) -> Iterator[str]:
        more = f" and {len(chosen) - RUNS_NAMED:,} more" if len(chosen) > RUNS_NAMED else ""
        if chosen:
            yield f"{text}: {', '.join(str(run.path) for run in chosen[:RUNS_NAMED])}{more}."

    judged = {run.path for group in groups for run in group.judged}
    unfinished = [run for run in runs if run.rows and not run.finished]
    yield from note([run for run in runs if not run.rows], "Not trained yet, and so left out")
    yield from note(
        [run for run in unfinished if run.path not in judged],
        "Unfinished, and so in the curves but not in the final score",
    )
    yield from note(
        [run for run in unfinished if run.path in judged], "Unfinished, and scored as it stands"
    )
    for names in dict.fromkeys(tuple(run.changed) for run in runs if run.changed):
        changed = [run for run in runs if tuple(run.changed) == names]
        yield from note(changed, f"Resumed with another {', '.join(names)}, and shown by its last")
    yield from note(
        [run for run in runs if len({*map(opponent_in, fixed_validations(run.rows))} - {None}) > 1],
        "Validated against one opponent and then another",
    )
    yield from note([run for run in runs if run.is_winner], "The sweep's winner")
    lengths = [max(run.steps for run in group.judged) for group in groups]
    if max(lengths) > 1.25 * min(lengths):
        yield (
            f"The runs are of different lengths, from {min(lengths):,} to {max(lengths):,} steps. "
            "The curves show them at equal steps and at equal times."
        )
