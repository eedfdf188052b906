"""Play a game in the terminal, record one, or watch one: `python -m evaluation.play`."""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import arg

from envs.errors import SparringError
from envs.paths import expand_home
from evaluation.command import (
    CHECK_FAILED,
    SUCCESS,
    flag_for,
    parse_flags,
    print_result,
    run_command,
)
from evaluation.terminal import play
from evaluation.values import find_env, parse_env_args

if TYPE_CHECKING:
    from evaluation.replays.replay import Replay

__all__ = ["main", "play"]


@dataclass(frozen=True)
class Flags:
    """Plays a game in the terminal by numbered choices, records a game, or shows a recorded one.

    An AGENT is random, pretrained, a built-in agent such as heuristic, or the path of a model.
    """

    env: Annotated[str | None, arg(metavar="ID")] = None
    """An env id, or module:function for a function that builds your own env. Without it, the
    model's own env, or slay/Combat-v2."""
    seed: Annotated[str | None, arg(metavar="SEED")] = None
    """A whole number or, for Slay, a seed as the game writes it. Random if left out."""
    env_arg: Annotated[tuple[str, ...], arg(metavar="KEY=VALUE")] = ()
    """An option of the env, such as ascension=5. May be repeated."""
    model_path: Annotated[str | None, arg(metavar="AGENT")] = None
    """The agent that plays in your place."""
    opponent: Annotated[str | None, arg(metavar="AGENT")] = None
    """Who plays the other seats. Unset, heuristic against you, and random against an agent."""
    seat: Annotated[int | None, arg(metavar="NUMBER")] = None
    """Your seat, or the agent's. Unset, the seed picks yours, and an agent has seat 0."""
    sample: bool = False
    """Sample a model's actions, in place of playing its likeliest."""
    show: bool = False
    """Print what the seed lays out, and exit. For Slay: the map, the boss and Neow's options."""
    record: Annotated[Path | None, arg(metavar="FILE")] = None
    """Save the game as a replay."""
    watch: Annotated[Path | None, arg(metavar="FILE")] = None
    """Turn a replay into a page beside it, or into --output."""
    output: Annotated[Path | None, arg(metavar="FILE.html|FILE.gif")] = None
    """The page or the GIF to write, for --watch or for the game that is played."""
    check: Annotated[Path | None, arg(metavar="FILE")] = None
    """Play a replay back through its env, and exit with 1 if the game goes another way."""


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.play", argv)
    if flags.watch:
        _allow_only(flags, "watch", "output")
        return _watch(flags.watch, flags.output)
    if flags.check:
        _allow_only(flags, "check", "env", "env_arg")
        return _check(flags.check, flags)
    if flags.show:
        _allow_only(flags, "show", "env", "env_arg", "seed", "seat", "opponent")
    return _play(flags)


def _allow_only(flags: Flags, *names: str) -> None:
    for each in fields(flags):
        if each.name not in names and getattr(flags, each.name) != each.default:
            raise SparringError(
                f"{flag_for(each.name)} does not go with {flag_for(names[0])}. Leave one out."
            )


def _watch(file: Path, output: Path | None) -> int:
    from evaluation.replays.files import load_replay

    target = _viewable(output) if output else None
    replay, source = load_replay(file), expand_home(file)
    target = target or source.with_suffix(".html")
    if target.exists() and target.samefile(source):
        raise SparringError(f"{target} is the replay itself. Name another file with --output.")
    _report(replay, output=replay.save(target))
    return SUCCESS


def _check(file: Path, flags: Flags) -> int:
    from evaluation.replays.playback import play_back

    result = play_back(file, find_env(flags.env), options=parse_env_args(flags.env_arg))
    print(result, file=sys.stderr)
    print_result({"same": bool(result), "steps": result.steps, "difference": result.difference})
    return SUCCESS if result else CHECK_FAILED


def _play(flags: Flags) -> int:
    from evaluation.replays.files import check_target
    from evaluation.sitting import HumanPlayer, agent_game, default_agent, person_game

    files = {"replay": check_target(flags.record, "--record")} if flags.record else {}
    files |= {"output": _viewable(flags.output)} if flags.output else {}
    sitting = HumanPlayer(
        find_env(flags.env), parse_env_args(flags.env_arg), flags.seed, flags.seat, flags.opponent
    )
    if reconfigure := getattr(sys.stdin, "reconfigure", None):
        reconfigure(errors="replace")
    agent = flags.model_path
    if agent is None and files and _nobody_types():
        agent = default_agent(sitting)
        print(f"There is no input, so {agent} plays. --model-path names another.", file=sys.stderr)
    replay: Replay | None
    if agent is not None:
        replay = agent_game(sitting, agent, not flags.sample, [*files.values()])
    else:
        with person_game(sitting, [*files.values()]) as (game, replay):
            print(game.overview()) if flags.show else play(game)
        if replay is None or not files:
            return SUCCESS
    if len(replay) == 1:
        print("Nobody moved, so nothing is saved.", file=sys.stderr)
    else:
        _report(replay, **files)
    return SUCCESS


def _nobody_types() -> bool:
    """Whether the input has ended already, as a script's or a scheduled job's has."""
    peek = getattr(getattr(sys.stdin, "buffer", None), "peek", None)
    return sys.stdin is None or (peek is not None and not sys.stdin.isatty() and not peek(1))


def _viewable(output: Path) -> Path:
    from evaluation.replays.files import ANIMATIONS, PAGES, check_target

    if output.suffix.lower() not in (*PAGES, *ANIMATIONS):
        raise SparringError(f"--output is {output}. End it with .html for a page, or .gif.")
    return check_target(output, "--output")


def _report(replay: Replay, /, **files: Path) -> None:
    header, ending = replay.header, replay.ending
    assert ending is not None
    print(replay, *(f"Saved {path}." for path in files.values()), sep="\n", file=sys.stderr)
    game: dict[str, Any] = {"env": header.env, "seed": header.seed, "players": header.players}
    game |= {"steps": len(replay) - 1, "state": ending.state, "outcomes": ending.outcomes}
    print_result(game | {name: str(path) for name, path in files.items()})


if __name__ == "__main__":
    run_command(main)
