"""Checks that a game speaks the protocol, by playing random legal actions through the client."""

from __future__ import annotations

import math
import random
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from harnesses import kinds
from harnesses.client import Client
from harnesses.command import (
    BAD_INPUT,
    CHECK_FAILED,
    SUCCESS,
    flag,
    parse_flags,
    print_result,
    run_command,
)
from harnesses.connection import RESAMPLE, RESTORE_BATCH, SNAPSHOT, SNAPSHOT_BATCH
from harnesses.declaration import Declaration
from harnesses.errors import HarnessError, Refused, Violation, quote
from harnesses.launch import DEFAULT_TIMEOUT_SECONDS, plan_launch
from harnesses.records import ACT_BATCH, BATCH, RESET_BATCH, SUGGEST_BATCH
from harnesses.snapshots import check_snapshots
from harnesses.view import Factored, View, check_bounds, every_value

DEFAULT_TURNS = 30
#: Random play that needs more actions than this for one turn will not reach the next.
MAX_STEPS_A_TURN = 10_000
MAX_EMPTY_GAMES = 100
#: The games of a batch, whose numbers need not be consecutive.
BATCH_GAMES = (0, 1, 5)
MOVES_TO_PLAY_ON = 4


@dataclass
class Report:
    steps: int = 0
    #: Over all the games that were played. In a game that counts no turns, each action is one.
    turns_reached: int = 0
    games_finished: int = 0
    #: Actions that the game offered and then refused.
    mask_violations: int = 0
    harness_errors: int = 0
    #: Actions that were played in batches, if the game offers them.
    batch_steps: int = 0
    #: Snapshots that a second process restored, if the game offers them.
    snapshots: int = 0
    passed: bool = False
    error: str | None = None
    warnings: list[str] = field(default_factory=list)


def smoke(turns: int = DEFAULT_TURNS, seed: int = 0, **launch: Any) -> Report:
    """Plays games until they add up to `turns`. `launch` is what `Client` takes."""
    report, rng = Report(), random.Random(seed)
    try:
        with Client(**launch) as client:
            if _position(client.reset(seed)) != _position(client.reset(seed)):
                report.warnings.append("One seed gave two first views, so results will not repeat.")
            try:
                while report.turns_reached < turns:
                    _play_game(client, report, seed + report.games_finished, rng, turns)
                if BATCH in client.connection.offers:
                    _play_batch(client, report, seed, rng, turns)
                if SNAPSHOT in client.connection.offers:
                    with Client(**launch) as other:
                        report.snapshots = check_snapshots(client, other, seed)
                    if BATCH in client.connection.offers:
                        _restore_batch(client, seed, rng)
            except Violation as violation:
                raise client.connection.fail(violation) from None
        report.passed = True
    except HarnessError as error:
        report.error = str(error)
        report.harness_errors = int(not report.mask_violations)
    return report


def _play_game(client: Client, report: Report, seed: int, rng: random.Random, turns: int) -> None:
    game = client.game
    view = _checked(client.reset(seed), game)
    if _position(_checked(client.view(), game)) != _position(view):
        raise Violation("answered view with another position than reset gave. Keep it still.")
    earlier, steps, steps_this_turn = report.turns_reached, 0, 0
    while not view.over and report.turns_reached < turns:
        for agent in game.agents if steps < game.seats else ():
            client.suggest(agent)
        try:
            view = _checked(client.act(action := view.legal.sample(rng)), game)
        except Refused as refusal:
            report.mask_violations += 1
            cause = f"The action {quote(action)} is in view.legal, but {refusal}"
            raise HarnessError(cause) from None
        report.steps += 1
        steps, steps_this_turn = steps + 1, steps_this_turn + 1
        reached = earlier + (steps if view.turn is None else view.turn)
        if reached > report.turns_reached:
            report.turns_reached, steps_this_turn = reached, 0
        if steps_this_turn > MAX_STEPS_A_TURN:
            raise Violation(
                f"is still in turn {view.turn} after {MAX_STEPS_A_TURN:,} random actions. "
                "Count view.turn up, and offer an action that ends a turn."
            )
    if view.over and SNAPSHOT in client.connection.offers:
        client.snapshot()
    if view.over:
        report.games_finished += 1
        report.turns_reached = max(report.turns_reached, earlier + bool(steps))
    if report.games_finished > report.steps + MAX_EMPTY_GAMES:
        raise Violation("ends its games before any action. Leave out view.result.")


def _play_batch(client: Client, report: Report, seed: int, rng: random.Random, steps: int) -> None:
    """The first game repeats a plain one. The others are then invited to play on by themselves."""
    game, plain, script = client.game, [client.reset(seed)], list[Any]()
    while len(script) < steps and not plain[-1].over:
        script.append(plain[-1].legal.sample(rng))
        plain.append(client.act(script[-1]))
    first, *others = BATCH_GAMES
    seeds = [(seed + number) % (1 << 64) for number in BATCH_GAMES]
    start = {"seeds": [each % (1 << 31) for each in seeds], "full_seeds": list(map(str, seeds))}
    views = _batch_views(client, RESET_BATCH, BATCH_GAMES, 0, **start, options={})
    for step, expected in enumerate(plain):
        if not report.warnings and not _is_same(views[first], expected):
            raise Violation(
                f"sent another position in a batch than in a plain game, after {step} of the same "
                "actions. Check the record's layout, and that the games share no state."
            )
        live = [number for number in BATCH_GAMES if not views[number].over]
        if step == len(script) or not live:
            break
        for agent in game.agents if step < game.seats else ():
            _check_suggestions(client, agent, {number: views[number] for number in live})
        actions = {number: views[number].legal.sample(rng) for number in live}
        actions |= {} if report.warnings else {first: script[step]}
        agents = [None, *[game.agents[0] if game.agents else None] * (game.seats - 1)]
        most = MOVES_TO_PLAY_ON if step % 2 else 1
        views |= _batch_views(
            client,
            ACT_BATCH,
            live,
            most,
            actions=list(actions.values()),
            agents=[agents if number in others else [None] * game.seats for number in live],
            play_forced=False,
            max_moves=most,
        )
        report.batch_steps += len(live)


def _restore_batch(client: Client, seed: int, rng: random.Random) -> None:
    """A state goes from a plain game through two of a batch, which must then play as that does."""
    connection, (first, second, _) = client.connection, BATCH_GAMES
    if (view := client.reset(seed)).over:
        return
    state, action = client.snapshot(), view.legal.sample(rng)
    draws = [None, 1] if RESAMPLE in connection.offers else [None, None]
    connection.ask(RESTORE_BATCH, games=[first], states=[state], seeds=[None])
    connection.ask(SNAPSHOT_BATCH, games=[first])
    connection.ask(RESTORE_BATCH, games=[first, second], states=connection.states * 2, seeds=draws)
    alone = {"agents": [[None] * client.game.seats] * 2, "play_forced": False, "max_moves": 1}
    views = _batch_views(client, ACT_BATCH, [first, second], 1, actions=[action] * 2, **alone)
    for played, draw in zip(views.values(), draws, strict=True):
        client.restore(state, draw)
        if not _is_same(played, client.act(action)):
            raise Violation(f"went on differently after {RESTORE_BATCH} than after restore.")


def _ask_batch(client: Client, kind: str, games: Sequence[int], size: int, **body: Any) -> Any:
    """Each game's number and its record."""
    connection = client.connection
    connection.send_batch(kind, list(games), size, **body)
    connection.wait()
    return [(game, connection.payload[at * size :][:size]) for at, game in enumerate(games)]


def _batch_views(
    client: Client, kind: str, games: Sequence[int], most_moves: int, **body: Any
) -> dict[int, View]:
    records = client.connection.records
    answers = _ask_batch(client, kind, games, records.size, **body)
    return {game: records.read_view(record, most_moves)[0] for game, record in answers}


def _check_suggestions(client: Client, agent: str, views: dict[int, View]) -> None:
    records = client.connection.records
    for game, data in _ask_batch(
        client, SUGGEST_BATCH, list(views), records.action.size, agent=agent
    ):
        if (action := records.as_json(records.action.unpack(data))) not in views[game].legal:
            raise Violation(f"suggested {quote(action)} in a batch. Suggest a legal action.")


def _is_same(record: View, plain: View) -> bool:
    """A record has float32s, lists actions in order, and always has an observation."""
    rewards = zip(record.rewards, plain.rewards, strict=True)
    return (
        all(math.isclose(ours, theirs, rel_tol=1e-5, abs_tol=1e-6) for ours, theirs in rewards)
        and record.result == plain.result
        and (plain.over or _shown(record) == _shown(plain))
    )


def _shown(view: View) -> object:
    parts = view.legal.parts if isinstance(view.legal, Factored) else [view.legal.actions]
    return view.seat, view.observation, [set(every_value(part)) for part in parts]


def _checked(view: View, game: Declaration) -> View:
    for name, numbers in view.observation.items():
        check_bounds(numbers, name, (game.observation or {})[name])
    return view


def _position(view: View) -> object:
    return view.seat, view.legal, view.result, view.raw.get("observation")


def _read_variable(pair: str, name: str) -> tuple[str, str]:
    key, equals, value = pair.partition("=")
    if not equals:
        raise HarnessError(f"{name} has no =. Write it as KEY=VALUE.")
    return key, value


@dataclass(frozen=True, repr=False)
class Flags:
    """Checks that a game speaks the protocol, by playing random legal actions."""

    command: str | None = flag(
        None, kinds.Kind("CMD", lambda text, _: text), "The game, as one string. Unset, our own 4X."
    )
    turns: int = flag(DEFAULT_TURNS, kinds.count(), "Over all games.")
    seed: int = flag(0, kinds.count(0, 2**63 - 1), "Of the games and the actions.")
    cwd: str | None = flag(None, kinds.text("DIR"), "The game's working directory.")
    env_var: tuple[tuple[str, str], ...] = flag(
        (), kinds.repeated(kinds.Kind("KEY=VALUE", _read_variable)), "It may be repeated."
    )
    startup_timeout: float = flag(DEFAULT_TIMEOUT_SECONDS, kinds.SECONDS, "For the first reply.")
    reply_timeout: float = flag(DEFAULT_TIMEOUT_SECONDS, kinds.SECONDS, "For each later reply.")


def main(argv: Sequence[str] | None = None) -> int:
    launch = asdict(parse_flags(Flags, "harnesses.smoke", argv))
    turns, seed = launch.pop("turns"), launch.pop("seed")
    launch["env_vars"] = dict(launch.pop("env_var"))
    started = time.monotonic()
    try:
        plan_launch(**launch)
    except HarnessError as error:
        report, code = Report(harness_errors=1, error=str(error)), BAD_INPUT
    else:
        report = smoke(turns, seed, **launch)
        code = SUCCESS if report.passed else CHECK_FAILED
    result = vars(report) | {"seconds": round(time.monotonic() - started, 3)}
    lines = [
        f"{name.replace('_', ' '):16}{value}"
        for name, value in result.items()
        if name not in ("error", "warnings")
    ]
    lines += [f"warning: {warning}" for warning in report.warnings]
    lines += [f"error: {report.error}"] if report.error else []
    print("\n".join(lines), file=sys.stderr)
    print_result(result)
    return code


if __name__ == "__main__":
    run_command(main)
