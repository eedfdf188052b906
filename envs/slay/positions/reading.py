"""Makes a position of whatever holds one."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from _sparring_native import slay

from envs.errors import SparringError, one_line
from envs.slay.content import LAST_ACT
from envs.slay.positions.autosave import is_autosave, revealed, saved_position
from envs.slay.positions.follower import Follower
from envs.slay.positions.keys import number
from envs.slay.positions.position import Position
from envs.slay.positions.written import QUESTIONS, read_keys, written_position
from envs.stored import MB
from envs.toml_text import parse_toml
from harnesses.kinds import expand_home

MAX_BYTES = 4 * MB
#: What the mod offers wherever there is a decision, for a `game_state` that comes by itself.
USUAL_COMMANDS = ("choose", "play", "end", "potion", "proceed", "skip")

Source = Position | slay.Run | Mapping[str, Any] | str | os.PathLike[str]


def make_position(**keys: Any) -> Position:
    """The position that a file with these keys holds."""
    return written_position(read_keys(keys))


def read_position(source: Source, **overrides: Any) -> Position:
    """A position file, an autosave or a state of CommunicationMod's, by its path or its contents.

    A file is only read, and is known by what it holds. `overrides` are keys of a position file,
    which take the place of the source's. One that asks something, such as `encounter`, takes the
    place of what the source asks.
    """
    changes = read_keys(overrides)
    if isinstance(source, Position | slay.Run):
        position = source if isinstance(source, Position) else Position.of(source)
        if changes and position.source:
            return _from_record(position.source, "", changes)
        return _changed(position, changes)
    if isinstance(source, Mapping):
        return _from_record(source, "", changes)
    if not isinstance(source, str | os.PathLike):
        raise SparringError(f"{source!r:.100} is no position. Pass the path of a file.")
    record = parse_record(_read_bytes(source), source)
    try:
        return _from_record(record, Path(source).name, changes)
    except SparringError as error:
        raise SparringError(f"{source}: {error}") from None


def parse_record(data: bytes, source: object) -> dict[str, Any]:
    text = data.decode(json.detect_encoding(data), "replace").strip()
    if (saved := revealed(text)) is not None:
        text = saved.decode("utf-8", "replace").strip()
    if text.startswith("{\\rtf"):
        raise SparringError(f"{source} is rich text. Save it as plain text.")
    if text[:20].casefold().startswith(("<!doctype html", "gif8")):
        raise SparringError(
            f"{source} is only for looking at. To review a game, record it as a .replay file."
        )
    if not text.startswith("{"):
        if ".autosave" in str(source).casefold():
            raise SparringError(f"{source} is empty or damaged. Try the .backUp file beside it.")
        if not (record := parse_toml(data, source)):
            raise SparringError(f"{source} is empty. Write a position in it.")
        return record
    try:
        return dict(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise SparringError(f"{source} is damaged or cut short ({one_line(error)}).") from None


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        with expand_home(os.fspath(path)).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise SparringError(f"Cannot read {path}: {cause}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise SparringError(f"{path} is over 4 MB, too large for a position. Check the path.")
    return data


def _from_record(record: Mapping[str, Any], file_name: str, changes: dict[str, Any]) -> Position:
    if "master_deck" in record:
        raise SparringError("This is the history of a run that has ended, and holds no position.")
    is_message = any(key in record for key in ("game_state", "screen_type", "in_game"))
    if not (is_message or is_autosave(record)):
        return written_position(_merged(read_keys(record), changes))
    given = changes.get("final_act", record.get("final_act"))
    final_act = None if given is None else number("final_act", given, 1, LAST_ACT)
    position = (
        _shown(record, final_act) if is_message else saved_position(record, file_name, final_act)
    )
    return _changed(position, {key: changes[key] for key in changes if key != "final_act"})


def _shown(record: Mapping[str, Any], final_act: int | None) -> Position:
    if "screen_type" in record:
        record = {"game_state": record, "available_commands": USUAL_COMMANDS}
    if not (position := Follower(final_act).read(record)):
        raise SparringError("This state of the game has nothing to decide. Use another.")
    if position.kind != "fight" or position.character != "watcher":
        return position
    stance = position.run.fight_state().get("stance", "none")
    assumed = f"stance, which the mod does not report: {stance}"
    return replace(position, defaults=(*position.defaults, assumed))


def _merged(keys: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    asked = [question for question in QUESTIONS if question in changes]
    dropped = {
        key
        for question, more in QUESTIONS.items()
        if asked and question not in asked
        for key in (question, *more)
    }
    dropped |= {"act", "boss"} if "floor" in changes else set()
    return {key: keys[key] for key in keys if key not in dropped} | dict(changes)


def _changed(position: Position, changes: Mapping[str, Any]) -> Position:
    """For a position that has no keys of its own."""
    if not changes:
        return position
    if changes.keys() == {"paths"} and changes["paths"] is True:
        return _on_the_map(position)
    if position.kind != "deck" and not any(question in changes for question in QUESTIONS):
        raise SparringError(
            f"The {next(iter(changes))} of a game in progress cannot be changed, unless you ask "
            "something else of its hero, such as an encounter. Or write a position file."
        )
    made = written_position(_merged(position.hero_keys() | {"modded": True}, changes))
    return replace(made, left_out=(*position.left_out, *made.left_out))


def _on_the_map(position: Position) -> Position:
    """As the hero leaves the room. The game saves nothing between that and the next room."""
    run = position.run
    if position.kind == "deck" or (run.room in ("B", None) and run.screen != "map"):
        raise SparringError("The next map is not in this file. Write its paths in a position file.")
    while run.screen not in ("map", "over"):
        if run.screen == "combat":
            run.skip_fight()
        else:
            run.apply("leave" if "leave" in run.legal() else run.heuristic())
    defaults = (*position.defaults, "the room: left with no harm, and with no card taken")
    return Position.of(run, defaults=defaults, left_out=position.left_out)
