"""Each run's final score: that of its best model on test games, or of its last validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from envs.agents.bots import Bot
from envs.agents.loading import AgentSource, load_agent, options_for
from envs.agents.protocol import name_of
from envs.options import encode, show
from envs.registry import game_of
from envs.sources import Source, open_all_seats
from evaluation.arena import play
from evaluation.comparing.runs import OPTION, REWARD, StoredRun
from evaluation.curves import RETURN, WIN_RATE, fixed_validations, interval_in
from evaluation.intervals import mean_interval
from evaluation.parallel import play_within
from evaluation.progress import progress_bar
from evaluation.report import DEFAULT_EPISODES, env_name, opponent_for, own_env, own_options
from evaluation.results import Results

#: Unless `episodes` is given, more games are played only while all fit in this time.
USUAL_SECONDS = 10.0


class Final(NamedTuple):
    score: float
    #: Over its games.
    ci95: list[float] | None
    episodes: int
    win_rate: float
    win_rate_ci95: list[float] | None
    opponent: str | None
    #: All that decides those games, as text by name. Only equal ones compare.
    games: Mapping[str, str]


class TestGames(NamedTuple):
    """Whatever is None or left out is each run's own."""

    episodes: int | None
    env: Source | None
    options: Mapping[str, Any]
    opponent: AgentSource | None
    seed: int
    threads: int


def last_validation(run: StoredRun) -> Final | None:
    """Not its best, which is the luckiest of many. None if all that it has is a rating."""
    keys = run.measure.validation, WIN_RATE.validation
    rows = [row for row in fixed_validations(run.rows) if None not in map(row.get, keys)]
    if not rows:
        return None
    last = rows[-1]
    score, rate = ((last[key], interval_in(last, key)) for key in keys)
    return Final(*score, last["eval/games"], *rate, run.opponent, run.games)


def play_best_models(
    runs: Sequence[StoredRun], test: TestGames, show_progress: bool
) -> tuple[list[Final], int]:
    """On the same test seeds. Also returns the random moves that each game began with."""
    contests, games = zip(*(_contest(run, test) for run in runs), strict=True)
    total = test.episodes and test.episodes * len(runs)

    def play_each(opening: int) -> list[Results]:
        with progress_bar(total, show_progress) as progress:
            ready = [partial(each, opening=opening, progress=progress) for each in contests]
            if test.episodes:
                return [each() for each in ready]
            return play_within(ready, DEFAULT_EPISODES, USUAL_SECONDS)

    results = play_each(0)
    if opening := max(each.needed_opening for each in results):
        results = play_each(opening)
    return list(map(_final, runs, results, games)), opening


def _contest(run: StoredRun, test: TestGames) -> tuple[partial[Results], dict[str, str]]:
    model: Bot = load_agent(run.path, greedy=None)
    env = test.env or own_env(model)
    options = own_options(model, env)
    if run.measure != RETURN:  # It changes no game, and may be a function that no run stores.
        options.pop(REWARD, None)
    options |= test.options
    with open_all_seats(env, 1, options_for(model, env, options)) as batch:
        opponent = test.opponent or opponent_for(model, batch, env)
    how: dict[str, Any] = {
        "options": options,
        "opponent": opponent,
        "seed": test.seed,
        "threads": test.threads,
    }
    contest = partial(play, model, env, test.episodes or DEFAULT_EPISODES, impatient=True, **how)
    options = (game.defaults() if (game := game_of(env)) else {}) | options
    games = {OPTION + name: show(encode(value, name), name) for name, value in options.items()}
    return contest, games | {"env": env_name(env), "opponent": name_of(opponent or "none")}


def _final(run: StoredRun, results: Results, games: Mapping[str, str]) -> Final:
    summary = (results := results.with_forfeits_drawn()).summary()
    rate = summary["win_rate"], summary["ci95"]
    score = summary["mean_score"], summary["score_ci95"]
    if run.measure == RETURN and results.distinct is None:
        score = summary["mean_return"], mean_interval(results.returns)
    shown = rate if run.measure == WIN_RATE else score
    return Final(*shown, summary["episodes"], *rate, results.opponent, games)
