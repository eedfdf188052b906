"""The stored form of demonstrations: a folder of shards, each of whole games.

A game's decisions are cut into pieces, each compressed alone. Neighbouring decisions are so alike
that they compress well, and a reader can still draw pieces from all the games at random.
"""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from enum import IntEnum
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import zstandard
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from envs import structs
from envs.agents.exported import describe_spaces
from envs.agents.places import locate_checked
from envs.buffers import OBSERVATIONS
from envs.errors import SparringError, one_line
from envs.fingerprints import digest
from envs.spec import Spec
from envs.stored import Damaged, Format
from evaluation.results import WINS_SUFFIX
from training.experiments import Experiment
from training.runs import atomic

FORMAT = Format("sparring-demonstrations", 2)
MANIFEST = "demonstrations.json"
SHARD_NAME = re.compile(r"shard-(\d+)\.safetensors")
#: The settings that decide what a game holds, which a folder cannot mix.
FIXED = ("env", "env_args", "opponent", "agent", "explore", "explorer", "sample", "seed")
#: One more of them, which a folder stores only where it is true.
FORCED = "forced"
#: The counts of `Game.moves`, in a shard's metadata.
MOVE_COUNTS = ("moves", "exact", "alike")
PIECES, MASKS, ACTIONS = "pieces", "masks", "actions"


class Ending(IntEnum):
    NONE = 0
    TERMINATED = 1
    TRUNCATED = 2


#: What followed a decision, up to the next one.
STEP_OUTCOME = np.dtype([("reward", "<f4"), ("elapsed", "<i4"), ("ending", "u1")])


def row_type(spec: Spec) -> np.dtype:
    """One decision: what the teacher saw, and what it chose."""
    seen = [(OBSERVATIONS + name, box.dtype, box.shape) for name, box in spec.fields.items()]
    masks = (MASKS, np.uint8, (spec.mask_bytes,))
    actions = (ACTIONS, spec.action_dtype, (spec.action_width,))
    return np.dtype([*seen, masks, actions]).newbyteorder("<")


@dataclass
class Game:
    """A game that is being recorded, or that is not yet in a shard."""

    #: Its place among the collection's seeds.
    number: int
    seed: int
    outcome: int = 0
    pieces: list[bytes] = field(default_factory=list)
    #: An array of `STEP_OUTCOME` for each piece.
    step_outcomes: list[np.ndarray] = field(default_factory=list)
    #: In a game that takes raw moves: the teacher's `moves` other than doing nothing, and those
    #: of them whose action is `exact`, or at least `alike`.
    moves: Counter[str] = field(default_factory=Counter)
    #: The decisions that no action stands for.
    raw_moves: int = 0
    #: 1 or 0 for each special kind of win that the env counts, such as `heart_wins`.
    wins: dict[str, int] = field(default_factory=dict)
    #: A fault in the env that cut one of its episodes short.
    failure: str | None = None

    @property
    def decisions(self) -> int:
        return sum(map(len, self.step_outcomes))


@dataclass(frozen=True)
class Index:
    """All of a shard but its pieces."""

    #: By game.
    numbers: np.ndarray
    seeds: np.ndarray
    outcomes: np.ndarray
    #: By piece: its game, its decisions, and the byte at which it ends.
    piece_games: np.ndarray
    piece_rows: np.ndarray
    piece_ends: np.ndarray
    #: By decision.
    rewards: np.ndarray
    elapsed: np.ndarray
    endings: np.ndarray
    #: The time that collecting the shard took, as one number.
    seconds: np.ndarray

    def checksum(self) -> str:
        total = hashlib.sha256()
        for array in vars(self).values():
            total.update(f"{array.dtype.name}{array.shape}".encode() + array.tobytes())
        return total.hexdigest()


def read_index(path: Path) -> Index:
    try:
        with safe_open(path, "numpy") as file:
            index = Index(*(file.get_tensor(each.name) for each in fields(Index)))
            checksum = (file.metadata() or {}).get("sha256")
    except (SafetensorError, TypeError) as error:
        raise _damaged(path, one_line(error)) from None
    if checksum != index.checksum():
        raise _damaged(path, "it does not match its checksum")
    return index


def compress(rows: np.ndarray) -> bytes:
    piece = zstandard.ZstdCompressor(write_checksum=True).compress(rows.tobytes())
    # zstandard's result is allocated as large as its input, and a copy is not.
    return memoryview(piece).tobytes()


def read_pieces(path: Path, spans: np.ndarray, into: Sequence[np.ndarray]) -> None:
    """Fills each array of rows from the piece between the two bytes of its span."""
    decompressor = zstandard.ZstdDecompressor()
    try:
        with safe_open(path, "numpy") as file:
            stored = file.get_slice(PIECES)
            for (start, end), rows in zip(spans.tolist(), into, strict=True):
                piece = stored[start:end]
                if zstandard.frame_content_size(piece) != rows.nbytes:
                    raise _damaged(path, "a piece has the wrong size")
                rows.view(np.uint8)[:] = np.frombuffer(decompressor.decompress(piece), np.uint8)
    except (SafetensorError, zstandard.ZstdError) as error:
        raise _damaged(path, one_line(error)) from None


def _damaged(path: Path, cause: str) -> SparringError:
    return SparringError(
        f"{path} is damaged ({cause}). Delete it, and collect again to replay its games."
    )


class Manifest(msgspec.Struct):
    #: `FIXED` and the totals, encoded as `version` has them.
    settings: dict[str, Any]
    spaces: dict[str, Any]
    #: From `training.experiments.input_digests`. Version 1 has none.
    inputs: dict[str, str] = {}
    version: int = FORMAT.version

    def experiment(self) -> Experiment:
        names = (*FIXED, *self.settings.keys() & {FORCED})
        return Experiment({name: self.settings.get(name) for name in names}, self.inputs)


class Collection:
    """A folder of demonstrations."""

    def __init__(self, path: str | Path) -> None:
        self.path = locate_checked(path)
        self.manifest = self.path / MANIFEST

    def read(self) -> Manifest:
        try:
            return structs.read(self.manifest, FORMAT, Manifest)
        except Damaged as fault:
            raise SparringError(
                f"{fault}. Give a folder that `python -m training.imitate collect` made. It takes "
                "Kaggle's episode files too, as its --agent."
            ) from None

    def write(self, manifest: Manifest) -> None:
        atomic.write_json(self.manifest, FORMAT.stamp | msgspec.structs.asdict(manifest))

    def check_spaces(self, spec: Spec) -> None:
        if (stored := self.read().spaces) != describe_spaces(spec):
            spec.check_variant(str(self.path), stored)
            raise SparringError(
                f"{self.path} holds demonstrations of other spaces than this env's "
                f"{spec.describe()}. Use the env that they were collected in, or a new folder."
            )

    def digest(self) -> str:
        """A digest of what decides its games. Moving or extending the folder does not change it."""
        return digest(self.read().experiment())

    def shards(self) -> list[Path]:
        return [path for _, path in self._numbered()]

    def add_shard(self, games: Sequence[Game], seconds: float) -> None:
        pieces = [piece for game in games for piece in game.pieces]
        step_outcomes = [part for game in games for part in game.step_outcomes]
        joined = np.concatenate(step_outcomes)
        index = Index(
            np.array([game.number for game in games], np.int64),
            np.array([game.seed for game in games], np.uint64),
            np.array([game.outcome for game in games], np.int8),
            np.repeat(np.arange(len(games), dtype=np.int32), [len(game.pieces) for game in games]),
            np.array([len(part) for part in step_outcomes], np.int32),
            np.cumsum([len(piece) for piece in pieces], dtype=np.int64),
            joined["reward"].copy(),
            joined["elapsed"].copy(),
            joined["ending"].copy(),
            np.array([seconds]),
        )
        arrays = vars(index) | {PIECES: np.frombuffer(b"".join(pieces), np.uint8)}
        wins = {name: str(sum(game.wins[name] for game in games)) for name in games[0].wins}
        if games[0].moves:
            wins |= {name: str(sum(game.moves[name] for game in games)) for name in MOVE_COUNTS}
        last = max(self._numbered(), default=(0,))[0]
        with atomic.replacing(self.path / f"shard-{last + 1:05}.safetensors") as draft:
            draft.write_bytes(save(arrays, {"sha256": index.checksum(), **wins}))

    def count_wins(self) -> dict[str, int]:
        """The total of each special kind of win that every shard counts. Version 1 counts none."""
        return {name: total for name, total in self._totals().items() if name.endswith(WINS_SUFFIX)}

    def shares_of_moves(self) -> dict[str, float]:
        """How much of the teacher's play the stored actions express, if every shard says."""
        totals = self._totals()
        moves, *parts = (totals.get(name, 0) for name in MOVE_COUNTS)
        pairs = zip(MOVE_COUNTS[1:], parts, strict=True)
        return {f"{name}_share": part / moves for name, part in pairs if moves}

    def _totals(self) -> dict[str, int]:
        counts = []
        for path in self.shards():
            with safe_open(path, "numpy") as file:
                counts.append(file.metadata() or {})
        return {
            name: sum(int(each[name]) for each in counts)
            for name in (counts[0] if counts else ())
            if name != "sha256" and all(each.get(name, "").isdecimal() for each in counts)
        }

    def _numbered(self) -> list[tuple[int, Path]]:
        matches = ((SHARD_NAME.fullmatch(path.name), path) for path in self.path.glob("shard-*"))
        return sorted((int(match[1]), path) for match, path in matches if match)
