"""Stores the play in a competition's episode files as demonstrations."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envs.agents.export_files import ALL_EXPORT_FILES, exports_in
from envs.agents.names import agent_file, split_path
from envs.agents.places import locate
from envs.checks import check_known
from envs.episodes import Episode, is_episode_file, read_episodes
from envs.errors import SparringError, printable
from envs.fingerprints import digest
from envs.registry import make_batch
from training.imitate.recorder import Recorder
from training.imitate.shards import Game

EVERYONE = "all"
#: The hexadecimal digits of a digest that make a game's number.
NUMBER_DIGITS = 15
NAMES_SHOWN = 10


@dataclass(frozen=True)
class EpisodeFiles:
    files: list[Path]
    #: A player's name, `EVERYONE`, or None for each game's winners.
    player: str | None

    @classmethod
    def named(cls, agent: object) -> EpisodeFiles | None:
        """What a teacher such as `episodes+player=all` names, if it names any."""
        if not isinstance(agent, str | os.PathLike) or agent_file(agent):
            return None
        written, options = split_path(agent)
        if not os.path.exists(path := locate(written)):  # noqa: PTH110 - never raises
            return None
        if path.name in ALL_EXPORT_FILES or exports_in(path):
            return None
        found = sorted(path.iterdir()) if path.is_dir() else [path]
        if not (files := [*filter(is_episode_file, found)]):
            return None
        check_known(f"option of {written}", options, ["player"])
        # A name such as 007 or None is still text.
        return cls(files, str(agent).rpartition("+player=")[2] if options else None)

    def games(
        self, env: str, options: Mapping[str, Any], kept: set[int], warn: Callable[[str], None]
    ) -> Iterator[Game]:
        """The games that are not `kept` yet. One bad file among several is skipped."""
        errors, names, found = [], set[str](), False
        for file in self.files:
            try:
                for episode in read_episodes(file, env):
                    names.update(episode.players)
                    for seat in self._seats(episode):
                        found, number = True, _number(episode, seat)
                        if number not in kept:
                            yield _record(episode, seat, number, options)
            except SparringError as error:
                errors.append(error)
                if len(self.files) > 1:
                    warn(f"{error} It is left out.")
        if errors and (len(self.files) == 1 or not names):
            raise errors[0]
        if not found:
            known = printable(", ".join(sorted(names)[:NAMES_SHOWN]))
            whom = "a winner" if self.player is None else f"the player {self.player}"
            raise SparringError(
                f"No episode has {whom}. Add +player={EVERYONE}, or one of {known}."
            )

    def _seats(self, episode: Episode) -> list[int]:
        if self.player is None:
            return [seat for seat, won in enumerate(episode.winners) if won]
        return [at for at, name in enumerate(episode.players) if self.player in (name, EVERYONE)]


def _number(episode: Episode, seat: int) -> int:
    """It follows from the game itself, so the files may be renamed, repeated or added to."""
    return int(
        digest([episode.seed, [*episode.players], {**episode.options}, seat])[:NUMBER_DIGITS], 16
    )


def _record(episode: Episode, seat: int, number: int, options: Mapping[str, Any]) -> Game:
    with (
        make_batch(episode.env_id, 1, **{**options, **episode.options}) as batch,
        closing(Recorder(episode.env_id, batch, episode.agent, seat=seat)) as recorder,
    ):
        recorder.start([Game(number, episode.seed)])
        while not recorder.ended:
            recorder.arena.step()
    return recorder.ended[0]
