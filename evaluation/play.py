"""Play a game in the terminal, record one, or watch one: `python -m evaluation.play`."""

from __future__ import annotations

import base64
import hashlib
import io
import os
import secrets
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from envs.agents.bots import RANDOM, Bot
from envs.agents.loading import PRETRAINED, load_if_path, pretrained_folder, variant_in
from envs.errors import SparringError
from envs.play import TextGame
from envs.registry import DEFAULT_ENV
from envs.seeds import RANDOM_SEEDS
from evaluation import terminal
from evaluation.outputs import write_file
from evaluation.replays import schema
from evaluation.replays.episodes import load_replay_or_episode
from evaluation.replays.games import Player, fill_seats, open_env, play_of
from evaluation.replays.playback import play_back
from evaluation.replays.recording import EnvRecording, TextRecording, record_to
from evaluation.replays.replay import ANIMATIONS, PAGES, Replay, check_target
from evaluation.report import own_env
from evaluation.values import ENV, ENV_OPTIONS
from harnesses import kinds
from harnesses.command import (
    CHECK_FAILED,
    SUCCESS,
    flag,
    flag_for,
    parse_flags,
    print_result,
    run_command,
)

MAX_SEED_LENGTH = 20


def _read_output(value: Any, name: str) -> Path:
    if Path(value).suffix.lower() not in (*PAGES, *ANIMATIONS):
        raise SparringError(f"{name} is {value}. End it with .html for a page, or .gif.")
    return check_target(value, name)


@dataclass(frozen=True)
class Flags:
    """Plays a game in the terminal by numbered choices, records a game, or shows a recorded one.

    An AGENT is random, pretrained, a built-in agent such as heuristic, the path of a model, of a
    Kaggle agent or of a Tank Royale bot's folder, or module:function.
    """

    env: Any = flag(
        None,
        ENV,
        "An env id, or module:function for a function that builds your own env. Without it, the "
        f"model's own env, or {DEFAULT_ENV}.",
    )
    seed: str | None = flag(
        None,
        kinds.text("SEED"),
        "A whole number or, for Slay, a seed as the game writes it. Random if left out.",
    )
    position: Path | None = flag(
        None,
        kinds.path("FILE"),
        "For Slay: start from a position file, an autosave or a state of CommunicationMod's. The "
        "seed draws what the position hides.",
    )
    env_arg: Mapping[str, Any] = flag(
        {}, ENV_OPTIONS, "An option of the env, such as ascension=5. May be repeated."
    )
    model_path: str | None = flag(None, kinds.text("AGENT"), "The agent that plays in your place.")
    opponent: str | None = flag(
        None,
        kinds.text("AGENT"),
        "Who plays the other seats. Unset, the opponent of the model's own evaluations, or else "
        "the game's script.",
    )
    seat: int | None = flag(
        None,
        kinds.count(0),
        "Your seat, or the agent's. Unset, the seed picks yours, and an agent has seat 0.",
    )
    sample: bool = flag(
        False, kinds.SWITCH, "Sample a model's actions, in place of playing its likeliest."
    )
    show: bool = flag(
        False,
        kinds.SWITCH,
        "Print what the seed lays out, and exit. For Slay: the map, the boss and Neow's options.",
    )
    record: Path | None = flag(None, kinds.Kind("FILE", check_target), "Save the game as a replay.")
    watch: Path | None = flag(
        None,
        kinds.path("FILE"),
        "Make a replay or a Kaggle episode a page beside it, or --output.",
    )
    output: Path | None = flag(
        None,
        kinds.Kind("FILE.html|FILE.gif", _read_output),
        "The page or the GIF to write, for --watch or for the game that is played.",
    )
    check: Path | None = flag(
        None,
        kinds.path("FILE"),
        "Play a replay back through its env, and exit with 1 if the game goes another way.",
    )


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.play", argv)
    if flags.watch:
        _allow_only(flags, "watch", "output")
        _watch(flags.watch, flags.output)
    elif flags.check:
        _allow_only(flags, "check", "env", "env_arg")
        result = play_back(flags.check, flags.env, options=flags.env_arg)
        print(result, file=sys.stderr)
        print_result({"same": bool(result), "steps": result.steps, "difference": result.difference})
        return SUCCESS if result else CHECK_FAILED
    else:
        if flags.show:
            _allow_only(flags, "show", "env", "env_arg", "seed", "position", "seat", "opponent")
        _play(flags)
    return SUCCESS


def _allow_only(flags: Flags, *names: str) -> None:
    for name in (each.name for each in fields(flags)):
        if name not in names and getattr(flags, name) != getattr(Flags(), name):
            raise SparringError(
                f"{flag_for(name)} does not go with {flag_for(names[0])}. Leave one out."
            )


def _watch(file: Path, output: Path | None) -> None:
    replay, target = load_replay_or_episode(file), output or file.with_suffix(".html")
    if target.exists() and target.samefile(file):
        raise SparringError(f"{target} is the replay itself. Name another file with --output.")
    if output:
        replay.save(output)
    elif os.path.lexists(target) and not _is_page_of(target, file, replay):
        raise SparringError(
            f"{target} exists, and is not the page of {file}. Name another file with --output, or "
            "name this one there to replace it."
        )
    else:
        page = replay.page().encode()
        write_file(target, page + _signature(page, file))
    _report(replay, {"output": target})


def _signature(page: bytes, file: Path) -> bytes:
    """The last line of a page beside a replay. It shows later that nobody has edited the page."""
    digest = hashlib.sha256(os.fsencode(file.name) + page).hexdigest()
    return f"<!-- watch {digest} -->".encode()


def _is_page_of(target: Path, file: Path, replay: Replay) -> bool:
    """Whether `target` is what --watch made of a replay of this name, or holds this very game."""
    if not target.is_file() or target.stat().st_size > 2 * schema.MAX_BYTES:
        return False
    contents = target.read_bytes()
    page, mark, rest = contents.rpartition(b"<!-- watch ")
    if mark:
        return mark + rest == _signature(page, file)
    return base64.b64encode(replay.gzipped()) in contents


def _play(flags: Flags) -> None:
    named = {"replay": flags.record, "output": flags.output}
    files = {key: file for key, file in named.items() if file}
    # `gym.make` takes the opponent among the options, so people give it there too.
    options = dict(flags.env_arg)
    opponent = options.pop("opponent", None)
    flags = replace(flags, env_arg=options, opponent=flags.opponent or opponent)
    agent = flags.model_path
    if flags.position:
        flags = _starting_at(flags.position, flags)
    elif agent is None and files and _input_has_ended():
        env = flags.env or own_env(None, flags.opponent)
        has_one = isinstance(env, str) and pretrained_folder(env, variant_in(env, options))
        agent = PRETRAINED if has_one else RANDOM
        print(f"There is no input, so {agent} plays. --model-path names another.", file=sys.stderr)
    paths = [*files.values()]
    replay = _person_plays(flags, paths) if agent is None else _agent_plays(flags, agent, paths)
    if replay is None or (agent is None and not files):
        return
    if len(replay) == 1:
        print("Nobody moved, so nothing is saved.", file=sys.stderr)
    else:
        _report(replay, files)


def _starting_at(position: Path, flags: Flags) -> Flags:
    _allow_only(flags, "position", "env", "env_arg", "seed", "show", "record", "output")
    env = flags.env or DEFAULT_ENV
    if not (read := play_of(env).read_start):
        raise SparringError(f"{env} cannot start from a position. Leave out --position or --env.")
    return replace(flags, env=env, env_arg={**flags.env_arg, **read(position)})


def _input_has_ended() -> bool:
    """Whether standard input is empty, as in a script or a scheduled job."""
    if sys.stdin is None:
        return True
    buffer = getattr(sys.stdin, "buffer", None)
    return isinstance(buffer, io.BufferedReader) and not buffer.isatty() and not buffer.peek(1)


def _agent_plays(flags: Flags, agent: str, files: Sequence[Path]) -> Replay:
    greedy = False if flags.sample else None
    loaded = load_if_path(agent, greedy)
    env = flags.env or own_env(loaded if isinstance(loaded, Bot) else None, flags.opponent)
    seat, seed = flags.seat or 0, _read_seed(flags.seed, env)
    return record_to(files, env, loaded, flags.opponent, seat, seed, flags.env_arg, greedy)


def _person_plays(flags: Flags, files: Sequence[Path]) -> Replay | None:
    """Returns None for --show."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="backslashreplace")
    env = flags.env or own_env(None, flags.opponent)
    game = play_of(env)
    if game.text_game and flags.seat is flags.opponent is None:
        return _play_text_game(game.text_game(flags.seed, **flags.env_arg), env, flags, files)
    seed = _read_seed(flags.seed, env)
    with open_env(env, flags.env_arg, [flags.opponent]) as opened:
        batch, spec = opened.batch, opened.batch.spec
        usual_seat = seed % spec.seats if spec.rotates_seats else 0
        seat = usual_seat if flags.seat is None else flags.seat
        you = terminal.HumanPlayer(batch, seat, game)
        players = fill_seats(opened, Player(you.name, you), seat, flags.opponent, True, seed)
        recording = EnvRecording(opened, players, seed, every_step=bool(files), you=seat)
        if flags.show:
            # A game's text is what the seat to move knows, so wait for the person's turn.
            while not (recording.is_over or batch.buffers.acting[0, seat]):
                recording.step()
            recording.arena.close()
            print(you.view())
            return None
        replay, title = recording.replay, f"Seed {seed}, seat {seat}"
        terminal.play(recording, files, title, you.pages, lambda: you.last_words(replay.ending))
    return replay


def _play_text_game(game: TextGame, env: str, flags: Flags, files: Sequence[Path]) -> Replay | None:
    if flags.show:
        print(game.overview())
        return None
    if game.preface:
        print(game.preface)
    pages: terminal.Pages = {**game.pages, "hint": partial(_hint, game)}
    ask = partial(terminal.ask, pages)
    recording = TextRecording(game, env, flags.env_arg, ask, every_step=bool(files))
    terminal.play(recording, files, game.title, pages, game.ending)
    return recording.replay


def _hint(game: TextGame) -> str:
    from evaluation.advise import advise  # Only a hint needs the networks.

    try:
        return str(advise(game.position()))
    except SparringError as error:
        return f"There is no hint here. {error}"


def _read_seed(text: str | None, env: Any) -> int:
    if text is None:
        return secrets.randbelow(RANDOM_SEEDS)
    if text.isascii() and text.isdecimal() and len(text) <= MAX_SEED_LENGTH:
        return int(text)
    if read := play_of(env).read_seed:
        return read(text)
    raise SparringError(f"The seed is {text!r}. Use a whole number.")


def _report(replay: Replay, files: Mapping[str, Path]) -> None:
    header, ending = replay.header, replay.ending
    assert ending is not None
    lines = [replay, *[f"Seats: {', '.join(header.players)}."] * (replay.seats > 1)]
    print(*lines, *(f"Saved {path}." for path in files.values()), sep="\n", file=sys.stderr)
    game: dict[str, Any] = {"env": header.env, "seed": header.seed, "players": header.players}
    game |= {"steps": len(replay) - 1, "state": ending.state, "outcomes": ending.outcomes}
    print_result(game | {name: str(path) for name, path in files.items()})


if __name__ == "__main__":
    run_command(main, uses_stdout=True)
