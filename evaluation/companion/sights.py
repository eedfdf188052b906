"""What the person's game shows, moment by moment: from the mod's messages, or from its saves."""

from __future__ import annotations

import json
import queue
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from envs.errors import SparringError, one_line
from envs.slay.positions import Follower, Position, read_position
from harnesses.slay.commands import items, part
from harnesses.slay.connection import SAVE_NAMES

#: The `screen_name`s that a player opens over the game, and closes with nothing changed.
VIEWS = (
    *("MASTER_DECK_VIEW", "GAME_DECK_VIEW", "DISCARD_VIEW", "EXHAUST_VIEW"),
    *("SETTINGS", "INPUT_SETTINGS", "FTUE"),
)
#: Where the saves are in a folder that a player may name: their own, the game's, or the Mac's.
SAVE_FOLDERS = (".", "saves", "SlayTheSpire.app/Contents/Resources/saves")
STEAM = {
    "win32": ["C:/Program Files (x86)/Steam"],
    "darwin": ["~/Library/Application Support/Steam"],
    "linux": ["~/.steam/steam", "~/.local/share/Steam"],
}
POLL_SECONDS = 0.3
Json = dict[str, Any]


@dataclass(frozen=True)
class Sight:
    state: Literal["position", "waiting", "unreadable", "over"]
    #: For the player: why there is no position, or the save that it is from.
    text: str = ""
    position: Position | None = None
    #: Tells one run from the next. None outside a run.
    run: object = None


STARTING = Sight("waiting", "Waiting for the game.")
MENU = Sight("waiting", "Start a run, or press Continue.")
MOVING = Sight("waiting", "The game is moving on.")
BROKEN = Sight("unreadable", "The game's last message was damaged. Play on, and advice returns.")


def _unreadable(error: Exception, run: object = None) -> Sight:
    cause = str(error) if isinstance(error, SparringError) else f"{one_line(error)}."
    return Sight("unreadable", cause, run=run)


def of_mod(lines: queue.Queue[str | None], final_act: int | None) -> Iterator[Sight]:
    """Until the game closes. Every line is read, but one with a newer behind it is not shown."""
    reader = MessageReader(final_act)
    for line in iter(lines.get, None):
        sight = reader.read(line)
        yield sight if lines.empty() else MOVING


class MessageReader:
    """Reads the mod's messages in order. The mod sends one whenever the game comes to rest."""

    def __init__(self, final_act: int | None = None) -> None:
        self._final_act = final_act
        self._forget_run()

    def _forget_run(self) -> None:
        self._follower, self._sight = Follower(self._final_act), MENU
        self._state: Json = {}

    def read(self, line: str) -> Sight:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return BROKEN
        if part(message).get("in_game") is False:
            self._forget_run()
            return MENU
        state = part(message, "game_state")
        if not state:
            return BROKEN
        if message.get("ready_for_command") is False:
            return MOVING
        run = state.get("class"), state.get("seed")
        if run != self._sight.run:
            self._forget_run()
        if self._is_view(state):
            is_unchanged = _under_view(state) == _under_view(self._state)
            return (
                self._sight if is_unchanged else Sight("waiting", "Go back to the room.", run=run)
            )
        if state != self._state:
            self._sight, self._state = self._follow(line, state, run), state
        return self._sight

    def _is_view(self, state: Json) -> bool:
        """The map is one too, until the room is done. A Smoke Bomb's room is done late."""
        is_done = state.get("room_phase") not in ("COMBAT", "EVENT", "INCOMPLETE")
        is_done |= self._state.get("screen_type") in ("COMBAT_REWARD", "MAP")
        return state.get("screen_name") in VIEWS or (
            state.get("screen_type") == "MAP" and not is_done
        )

    def _follow(self, line: str, state: Json, run: object) -> Sight:
        if state.get("screen_type") == "GAME_OVER":
            if self._sight.state == "over":  # An unlock screen follows, and says that all are lost.
                return self._sight
            ending = (
                "You won." if part(state, "screen_state").get("victory") else "The run is over."
            )
            return Sight("over", ending, run=run)
        try:
            position = self._follower.read(line)
        except Exception as error:  # The mod never restarts us, so no message may end the page.
            return _unreadable(error, run)
        if position is None:
            return Sight("waiting", _next_step(state), run=run)
        return Sight("position", position=position, run=run)


def _next_step(state: Json) -> str:
    """The game tells nothing of a shop's wares or a reward's cards until they are opened."""
    offered = items(state, "choice_list")
    if "shop" in offered or (state.get("screen_type") == "COMBAT_REWARD" and "card" in offered):
        return f"Open the {'shop' if 'shop' in offered else 'card reward'} for advice."
    return "Nothing to decide here. Play on."


def _under_view(state: Json) -> list[Any]:
    potions = [part(potion).get("id") for potion in items(state, "potions")]
    return [*map(state.get, ("floor", "current_hp", "gold", "deck", "combat_state")), potions]


def steam_folder() -> Path:
    folders = [
        Path(steam, "steamapps/common/SlayTheSpire").expanduser()
        for steam in STEAM.get(sys.platform, STEAM["linux"])
    ]
    for folder in filter(Path.is_dir, folders):
        return folder
    raise SparringError(
        f"The game is not in {folders[0]}. Name its folder, in quotes. Steam shows it under "
        "Manage, Browse local files."
    )


def of_files(path: Path, final_act: int | None) -> Iterator[Sight]:
    """For ever. In a folder it follows the newest save, and then whichever is written next."""
    if not path.exists():
        raise SparringError(f"There is nothing at {path}. Name the game's folder, or a save.")
    return _changes(path, {} if final_act is None else {"final_act": final_act})


def _changes(path: Path, keys: Json) -> Iterator[Sight]:
    no_save = Sight("waiting", f"Waiting for the game to save a run in {path}.")
    known: dict[Path, tuple[float, int]] = {}
    followed, is_read = None, False
    yield no_save
    while True:
        stamps = _stamps(path)
        changed = [file for file in stamps if stamps[file] != known.get(file)]
        known = stamps
        if changed:
            # It is read once it lies still. On Windows the game cannot move a file that is open.
            followed, is_read = max(changed, key=known.__getitem__), False
            yield MOVING
        elif followed and followed not in known:
            followed = None
            yield no_save
        elif followed and not is_read:
            is_read = True
            yield _saved(followed, known[followed][0], keys)
        time.sleep(POLL_SECONDS)


def _stamps(path: Path) -> dict[Path, tuple[float, int]]:
    """Each file's time and size. The game deletes a save when its run ends."""
    patterns = [f"{folder}/{name}" for folder in SAVE_FOLDERS for name in SAVE_NAMES]
    stamps = {}
    for file in (
        [file for each in patterns for file in path.glob(each)] if path.is_dir() else [path]
    ):
        with suppress(OSError):
            status = file.stat()
            stamps[file] = status.st_mtime, status.st_size
    return stamps


def _saved(file: Path, written: float, keys: Json) -> Sight:
    try:
        position = read_position(file, **keys)
    except Exception as error:  # The next save may be fine.
        return _unreadable(error)
    when = time.strftime("%H:%M:%S on %d %B", time.localtime(written))
    return Sight("position", f"{file.name}, at {when}.", position, file)
