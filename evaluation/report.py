"""A whole evaluation on the test seeds: an agent and its rival, at each level of difficulty."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from envs.agents.bots import RANDOM, Bot
from envs.agents.loading import AgentSource, as_agent, load_if_path, options_for, script_of
from envs.agents.mix import SELF, read_mix, write_mix
from envs.agents.names import has_agent_file, has_program, match_env, program_env
from envs.agents.policies import ExportBot
from envs.agents.programs import Program
from envs.agents.protocol import name_of
from envs.batch import Batch
from envs.breakdowns import Breakdown
from envs.errors import SparringError, one_line, printable, whole_number
from envs.matches import NATIVE, Conditions
from envs.options import for_report
from envs.registry import DEFAULT_ENV, game_of
from envs.sources import Source, accepts, open_all_seats
from envs.stored import MB, read_file
from evaluation.arena import MAX_EPISODES, play
from evaluation.breakdowns import breakdown_tables
from evaluation.display import Note, Part, Shown
from evaluation.matches import check_players, match_parts, needs_matches, play_matches
from evaluation.parallel import open_pool, play_all
from evaluation.progress import progress_bar
from evaluation.results import (
    Results,
    against,
    compare,
    costs_tables,
    forfeit_notes,
    leads_table,
    repeat_notes,
    results_table,
)

REPORT_VERSION = 1
#: A match, or a game with someone's bot, can take seconds, so 1,000 of them could take an hour.
DEFAULT_EPISODES, DEFAULT_MATCHES = 1000, 20


class Report(Shown):
    #: The harder kinds of win that its tables count.
    shown_wins: Sequence[str] = ()
    #: The game's own among its `breakdowns`.
    kinds: Sequence[Breakdown] = ()

    def parts(self) -> Iterator[Part]:
        ladder = next((key for key in self if key.startswith("by_")), None)
        rows: Mapping[str, Any] = self[ladder] if ladder else {"all": self}
        first = ladder.removeprefix("by_") if ladder else "games"
        agent, versus, games = self["agent"], against(self["opponent"]), self["episodes"]
        title = f"{agent}{versus} on {self['env']}: {games:,} game{'s' * (games > 1)}"
        yield results_table(title + " a row" * bool(ladder), first, rows, self.shown_wins)
        whose = f", at {first} {self['options'][first]}" if ladder else ""
        whose = f" for {agent}{whose}" if "compare" in self else whose
        yield from breakdown_tables(self.get("breakdowns", {}), self.kinds, whose)
        if causes := [row["first_failure"] for row in rows.values() if "first_failure" in row]:
            yield Note(f"warning: A fault in the env cut a game short: {causes[0]}")
        rivals = [row["compare"]["result"] for row in rows.values() if "compare" in row]
        yield from repeat_notes([*rows.values(), *rivals])
        yield from forfeit_notes([*rows.values(), *rivals])
        if "engine" in self:
            yield from match_parts(self)
        if "compare" in self:
            rival = self["compare"]["agent"]
            pairs = {name: row["compare"] for name, row in rows.items()}
            results = {name: pair["result"] for name, pair in pairs.items()}
            yield results_table(
                f"{rival}{versus} on the same games", first, results, self.shown_wins
            )
            yield leads_table(f"{agent} less {rival}{versus}, game by game", first, pairs)
            yield from costs_tables(f"{agent} less {rival}", first, pairs)


def evaluate(
    agent: AgentSource,
    env: Source | None = None,
    episodes: int | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    opponent: AgentSource | None = None,
    rival: AgentSource | None = None,
    reset_options: Mapping[str, Any] | None = None,
    opening: int = 0,
    seed: int = 0,
    greedy: bool | None = None,
    threads: int = 1,
    workers: int = 0,
    cluster: str | None = None,
    engine: str = NATIVE,
    overage: float | None = None,
    inspect: bool = False,
    crosscheck: int = 0,
    show_progress: bool = True,
) -> Report:
    """What `python -m evaluation.evaluate` prints, as plain JSON. `rival` is its `--compare`.

    With `crosscheck` and no `episodes`, the figures are those of the cross-checked games.
    """
    given = [agent] if rival is None else [agent, rival]
    crosscheck = whole_number("crosscheck", crosscheck, 0)
    conditions = Conditions(engine, overage, inspect)
    checking = replace(conditions, crosscheck=bool(crosscheck))
    is_plain = not (options or reset_options or opening)
    as_matches = needs_matches([*given, opponent], env, checking, is_plain)
    if as_matches and not is_plain:
        raise SparringError(
            "A match is the competition's game, and takes no env options and no opening. "
            "Leave them out."
        )
    is_slow = any(map(has_agent_file, [*given, opponent]))
    if episodes is None and (rival is not None or not crosscheck):
        episodes = DEFAULT_MATCHES if as_matches or is_slow else DEFAULT_EPISODES
    games = 0 if episodes is None else whole_number("episodes", episodes, 1, MAX_EPISODES)
    loaded = [load_if_path(each, greedy) for each in given]
    bots = [each for each in loaded if isinstance(each, Bot)]
    # A model needs its own env, and a program takes any of its game's.
    model = min(bots, key=lambda bot: isinstance(bot, Program), default=None)
    env = env or (match_env(model and model.env_id) if as_matches else own_env(model, opponent))

    chosen = {} if as_matches else own_options(model, env) | dict(options or {})
    if (game := game_of(env)) and game.variants and game.variants.option in (reset_options or {}):
        chosen[game.variants.option] = game.variant(reset_options or {})  # no reset can change it
    ladder, rungs = None, [chosen]
    if not reset_options:
        chosen, ladder, rungs = _ladder(env, chosen, options or {})

    how: dict[str, Any] = {"env": env, "seed": seed, "workers": workers}
    meet: Callable[..., Results]
    contests: list[Callable[..., Results]]
    if as_matches:
        opponent = default_opponent(model, env) if opponent is None else opponent
        everyone = [*given, *(member for member, _ in read_mix(opponent))]
        check_players(everyone, env, checking)
        meet = partial(play_matches, opponent=opponent, greedy=greedy, **how)
        contests = [partial(meet, each, episodes=games, conditions=conditions) for each in given]
    else:
        players = []
        for each in loaded:
            with open_all_seats(env, 1, options_for(each, env, chosen)) as batch:
                players.append(as_agent(each, batch, env, greedy))
                opponent = opponent_for(model, batch, env) if opponent is None else opponent
        how |= {"reset_options": reset_options, "opening": opening, "threads": threads}
        meet = partial(play, opponent=opponent, **how)
        contests = [
            partial(meet, each, episodes=games, options=rung) for rung in rungs for each in players
        ]

    cpus, extra = max(1 if as_matches else threads, workers), {}
    with (
        open_pool(cluster=cluster) as pool,
        progress_bar(crosscheck + games * len(contests), show_progress) as progress,
    ):
        if as_matches:
            pool.check(partial(check_players, everyone, env, checking))
        else:
            pool.check_env(env, chosen, opponent)
        if crosscheck:
            contest = partial(meet, agent, episodes=crosscheck, conditions=checking)
            results: list[Any] = play_all([contest], crosscheck, progress, pool, cpus)
            extra["crosscheck"] = results[0].crosscheck()
        if games:
            results = play_all(contests, games, progress, pool, cpus)

    rows = [
        _row(rival, *results[at : at + len(given)]) for at in range(0, len(results), len(given))
    ]
    if ladder:
        extra[f"by_{ladder}"] = {
            str(rung[ladder]): row for rung, row in zip(rungs, rows, strict=True)
        }
    main = results[rungs.index(chosen) * len(given)]
    if breakdowns := main.breakdowns():
        extra["breakdowns"] = breakdowns
    report = Report(
        version=REPORT_VERSION,
        env=env_name(env),
        **({"engine": engine} if as_matches else {}),
        options=for_report(chosen if as_matches else options_for(players[0], env, chosen)),
        agent=name_of(agent),
        seed=seed,
        greedy=plays_greedily((loaded if as_matches else players)[:1], greedy),
        **({"reset_options": for_report(reset_options)} if reset_options else {}),
        **({"opening": opening} if opening else {}),
        **rows[rungs.index(chosen)],
        **extra,
    )
    report.shown_wins = sorted({name for each in results for name in each.shown_wins})
    report.kinds = [each.kind for each in main.tallies]
    return report


def _ladder(
    env: Source, chosen: dict[str, Any], given: Mapping[str, Any]
) -> tuple[dict[str, Any], str | None, list[dict[str, Any]]]:
    """The main result's options, the option that the table's rows differ in, and each row's."""
    if not ((game := game_of(env)) and game.ladder):
        return chosen, None, [chosen]
    option, values = game.ladder
    # The user may have set it, directly or in a table such as `fight={...}`.
    if any(isinstance(table, Mapping) and option in table for table in (given, *chosen.values())):
        return chosen, None, [chosen]
    chosen = {option: game.defaults()[option], **chosen}
    rungs = [chosen | {option: value} for value in values]
    return chosen, option, rungs if chosen in rungs else [*rungs, chosen]


def _row(rival: object, ours: Results, theirs: Results | None = None) -> dict[str, Any]:
    if theirs is None:
        return ours.summary()
    paired = {"agent": name_of(rival), **compare(ours, theirs), "result": theirs.summary()}
    return ours.summary() | {"compare": paired}


def env_name(env: Source) -> str:
    """An id, or `module:function`. A builder's repr could show secrets among its arguments."""
    while isinstance(env, partial):
        env = env.func
    return env if isinstance(env, str) else f"{env.__module__}:{name_of(env)}"


def own_env(model: Bot | None, opponent: object = None) -> str:
    if model is not None and model.needs_env:
        raise SparringError(
            f"{model.name} was trained on an env that has no id. "
            "Name the function that builds it, as --env my_module:build_env."
        )
    # A bot's folder may have the name of another game's agent, and so have loaded as that.
    named = [opponent] if model is None else [model.name, opponent]
    return (model and model.env_id) or program_env(named) or DEFAULT_ENV


def _is_own_env(model: Bot, env: object) -> bool:
    """A function that builds an env is taken to be that of a model whose env has no id."""
    return model.env_id == (env if isinstance(env, str) else None)


def plays_greedily(agents: Sequence[AgentSource], asked: bool | None) -> bool:
    """What a report says. Where nothing was `asked`, each model plays in its own way."""
    models = (agent for agent in agents if isinstance(agent, ExportBot))
    return all(model.greedy for model in models) if asked is None else asked


def own_options(model: object, env: object) -> dict[str, Any]:
    """The options that a loaded model was trained with, if `env` is its own.

    A function that builds an env gets only those that it takes, and has not bound already.
    """
    if not isinstance(model, Bot) or model.load_for or not _is_own_env(model, env):
        return {}
    if isinstance(env, str):
        return dict(model.env_options)
    bound = env.keywords if isinstance(env, partial) else {}
    return {
        name: value
        for name, value in model.env_options.items()
        if callable(env) and name not in bound and (name == "max_decisions" or accepts(env, name))
    }


def default_opponent(
    agent: AgentSource | None, env: Source, options: Mapping[str, Any] | None = None
) -> str | None:
    """The opponent of a model's own evaluations, or else the game's script. None for one seat."""
    with open_all_seats(env, 1, options) as batch:
        return opponent_for(agent and load_if_path(agent), batch, env)


def opponent_for(model: object, batch: Batch, env: Source) -> str | None:
    """`default_opponent`, in a batch that is already open with all its seats."""
    if batch.spec.seats == 1:
        return None
    if not (isinstance(model, ExportBot) and _is_own_env(model, env)):
        return script_of(env, batch)
    if not (stored := _stored_opponent(model)):
        return script_of(env, batch)
    try:
        if stored.startswith("<") or has_program(stored):
            raise SparringError("That is code, which a stored model may not ask to run.")
        for member, _ in read_mix(stored) if stored != SELF else ():
            as_agent(member, batch, env, greedy=False)
    except SparringError as error:
        raise SparringError(
            f"{model.name} was evaluated against {printable(stored):.300}, which cannot be the "
            f"default here. {error} Name the opponent with --opponent."
        ) from None
    return stored


class _Settings(msgspec.Struct):
    #: Text, or a table that stands for a Python object.
    opponent: str | dict[str, Any] | None = None
    eval_opponent: str | dict[str, Any] | None = None


class _Record(msgspec.Struct):
    """What a checkpoint.json says of opponents."""

    settings: _Settings | None = None
    #: None for a policy that was cloned from demonstrations, and so never had an opponent.
    run_id: str | None = None


def _stored_opponent(model: ExportBot) -> str | None:
    """An export names it. A version 1 checkpoint has it only among the run's settings."""
    if (named := model.policy.meta.get("eval_opponent")) is not None:
        return str(named)
    if not (path := model.path / "checkpoint.json").is_file():
        return None
    try:
        record = msgspec.convert(json.loads(read_file(path, 16 * MB)), _Record)
    except (ValueError, RecursionError) as error:
        raise SparringError(
            f"{path} is damaged ({one_line(error)}), so the run's opponent is not known. Name one "
            "with --opponent."
        ) from None
    settings = record.settings or _Settings()
    opponent = settings.eval_opponent or settings.opponent or (record.run_id and RANDOM)
    if isinstance(opponent, dict):
        return "<a Python object>"
    fixed = [pair for pair in read_mix(opponent) if pair[0] != SELF] if opponent else []
    return write_mix(fixed) if fixed else None
