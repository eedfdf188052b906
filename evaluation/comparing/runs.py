"""Finds stored runs, and reads what a comparison needs of them. It executes nothing of theirs."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from envs.agents.bots import RANDOM
from envs.agents.export_files import holds_export
from envs.agents.loading import PRETRAINED
from envs.agents.mix import SELF, read_mix, write_mix
from envs.errors import SparringError, one_line, unknown
from envs.fingerprints import digest
from envs.options import TAG, encode, show
from envs.registry import game_of
from envs.stored import MB, Damaged, read_file
from evaluation.curves import RETURN, Measure, each_row, fixed_validations, measure_of, opponent_in
from evaluation.runs import METRICS, RUN_FORMAT, SETTINGS, START, numbered_folders
from harnesses.kinds import expand_home

#: How far below a given folder runs are looked for, as in sweeps/NAME/trials/1.
MAX_DEPTH = 3
LENGTHS = ("timestep_limit", "duration")
#: Stored settings that do not change what a run learns.
BOOKKEEPING = re.compile(
    r"format|version|seed|checkpoint_every|n_checkpoints_to_keep|test_games|wandb_.*"
    r"|eval_every|eval_games"
)
#: The metrics that every comparison reads.
USUAL_FIGURES = re.compile(r"steps|seconds|(eval|rating)/.*|game/(count|win_rate|score|return)")
OPTION, REWARD = "env_args.", "reward"


class _Settings(msgspec.Struct):
    """Those that are read here, and not only compared."""

    env: str | dict[str, Any]
    env_args: dict[str, Any] = {}
    seed: int = 0
    wraps: str | None = None
    timestep_limit: int | None = None
    duration: float | None = None
    target_win_rate: float | None = None
    on_graduation: str = "stop"


class _Identity(msgspec.Struct):
    #: Digests of the user's code by setting, and of the first weights by their name.
    code: dict[str, str] = {}
    start: dict[str, str] = {}


class _Record(msgspec.Struct):
    """Of a checkpoint.json."""

    settings: dict[str, Any] = {}
    identity: _Identity | None = None
    init_from: str | None = None


class _SweepSettings(msgspec.Struct):
    vary: dict[str, Any] = {}


class _Sweep(msgspec.Struct):
    settings: _SweepSettings
    winner: dict[str, Any] | None = None


@dataclass(frozen=True)
class StoredRun:
    path: Path
    seed: int
    #: Its id, or the name of the function that builds it.
    env: str
    #: As text, by name, with each of the env's options as `env_args.NAME`.
    settings: Mapping[str, str]
    #: One of our games' names, or None for a user's env.
    game: str | None
    measure: Measure
    rows: list[dict[str, Any]]
    finished: bool
    #: Whom its last validation played. None if the env has one seat, or the run does not say.
    opponent: str | None
    #: The settings that changed as it went.
    changed: list[str]
    #: Of a sweep's trial: the settings that the sweep varies, and whether this one won.
    varied: Collection[str] = ()
    is_winner: bool = False

    @property
    def steps(self) -> int:
        return int(self.rows[-1]["steps"])

    @property
    def seconds(self) -> float:
        return float(self.rows[-1].get("seconds") or 0)

    @property
    def games(self) -> dict[str, str]:
        """All that decides its validation games, and what they score."""
        names = ["env", "curriculum", *(key for key in self.settings if key.startswith(OPTION))]
        if self.measure != RETURN:
            names = [name for name in names if name != OPTION + REWARD]
        games = {name: self.settings[name] for name in names if name in self.settings}
        return games | {"opponent": self.opponent or RANDOM}


def find_runs(given: Iterable[object]) -> list[Path]:
    """Each is a run, or a folder with runs below it, such as those of seeds or of a sweep."""
    found: dict[Path, Path] = {}
    for each in given:
        if not isinstance(each, str | os.PathLike):
            raise SparringError(f"{each!r:.100} is no path. Give the folders of runs.")
        if not (runs := list(_runs_in(folder := expand_home(each), MAX_DEPTH))):
            raise SparringError(_why_no_run(folder))
        for run in runs:
            found.setdefault(run.resolve(), run)
    if not found:
        raise SparringError("There is nothing to compare. Give the folders of runs.")
    return list(found.values())


def _runs_in(folder: Path, depth: int) -> Iterator[Path]:
    if (folder / SETTINGS).is_file() and (depth == MAX_DEPTH or _is_ours(folder / SETTINGS)):
        yield folder
    elif depth and folder.is_dir():
        inside = (each for each in folder.glob("[!.]*") if each.name != "set_aside")
        for each in sorted(inside, key=_natural_order):
            yield from _runs_in(each, depth - 1)


def _is_ours(settings: Path) -> bool:
    """Other programs have files of that name. A run whose own is damaged must not be left out."""
    with contextlib.suppress(Damaged):
        return bool(RUN_FORMAT.read(settings))
    return settings.with_name(METRICS).exists()


def _natural_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _why_no_run(folder: Path) -> str:
    if not folder.exists():
        return f"{folder} does not exist. Give the folder of a run, of its seeds or of a sweep."
    if holds_export(folder) or holds_export(folder / "best"):
        return (
            f"{folder} is a model, which has no curves. Give the run's own folder, or compare "
            "two models with sparring evaluate --compare."
        )
    return f"{folder} holds no run. Give the folder of a run, of its seeds or of a sweep."


def read_runs(paths: Iterable[Path], figures: Collection[str] = ()) -> list[StoredRun]:
    """Their rows keep only the usual metrics and `figures`, since a long run has very many."""
    known: dict[str, bool] = {}
    counts = {f"{name.partition('/')[0]}/count" for name in figures}

    def trimmed(row: dict[str, Any]) -> dict[str, Any]:
        for key in row.keys() - known.keys():
            known[key] = key in figures or key in counts or bool(USUAL_FIGURES.fullmatch(key))
        return {key: value for key, value in row.items() if known[key]}

    runs = []
    for path in paths:
        rows = []
        if (path / METRICS).is_file():
            with (path / METRICS).open("rb") as file:
                rows = list(map(trimmed, each_row(file)))
        runs.append(_read_run(path, rows))
    if known and (missing := [name for name in figures if name not in known]):
        raise unknown("figure", missing[0], known)
    return runs


def _read_run(path: Path, rows: list[dict[str, Any]]) -> StoredRun:
    try:
        stored = RUN_FORMAT.read(path / SETTINGS)
        own = msgspec.convert(stored, _Settings)
    except (Damaged, msgspec.ValidationError) as fault:
        raise SparringError(
            f"The settings of {path} cannot be read ({one_line(fault)}). Leave that run out, or "
            "restore its settings.json."
        ) from None
    kept = numbered_folders(path / "checkpoints")
    first, last = (_read_record(each) for each in (kept[0], kept[-1])) if kept else [_Record()] * 2
    identity, game = last.identity or _Identity(), game_of(own.env)
    settings = _as_text(stored, identity.code)
    settings["init_from"] = _read_record(path / START).init_from or _start_in(identity)
    earlier = _as_text(first.settings, identity.code) if first.settings else {}
    changed = [name for name in earlier if earlier[name] != settings.get(name, earlier[name])]

    end = rows[-1] if rows else {}
    spent = (end.get("steps"), own.timestep_limit), (end.get("seconds"), own.duration)
    stops_early = own.target_win_rate and own.on_graduation == "stop"
    has_graduated = bool(stops_early and numbered_folders(path / "graduates"))
    sweep = _read_sweep(path)
    return StoredRun(
        path,
        own.seed,
        own.env if isinstance(own.env, str) else str(own.env.get(TAG)),
        settings,
        game.name if (game := game or game_of(own.wraps)) else None,
        measure_of(stored),
        rows,
        finished=has_graduated or any(limit and (amount or 0) >= limit for amount, limit in spent),
        opponent=_opponent(stored, rows),
        changed=[name for name in changed if name not in LENGTHS and not sweep],
        varied=[*_flat_names(sweep.settings.vary)] if sweep else (),
        is_winner=bool(sweep and sweep.winner and sweep.winner.get("trial") == path.name),
    )


def _as_text(stored: Mapping[str, Any], code: Mapping[str, str]) -> dict[str, str]:
    """An option that was left at its default is the same as one that was given so."""
    flat = {name: value for name, value in stored.items() if not BOOKKEEPING.fullmatch(name)}
    defaults = game.defaults() if (game := game_of(stored.get("env"))) else {}
    options = {name: encode(value, name) for name, value in defaults.items()}
    options |= given if isinstance(given := flat.pop("env_args", {}), dict) else {}
    flat |= {OPTION + name: value for name, value in options.items()}
    # An object's stored digest changes as it is used, and that of the run's identity does not.
    for name in flat.keys() & code.keys():
        if isinstance(flat[name], dict) and "digest" in flat[name] and TAG in flat[name]:
            flat[name] = flat[name] | {"digest": code[name][:8]}
    return {name: "none" if value is None else show(value, name) for name, value in flat.items()}


def _read_record(folder: Path) -> _Record:
    """It only adds detail, and a live run may thin its checkpoints at any moment."""
    with contextlib.suppress(Damaged, OSError, ValueError, RecursionError):
        return msgspec.convert(json.loads(read_file(folder / "checkpoint.json", 16 * MB)), _Record)
    return _Record()


def _start_in(identity: _Identity) -> str:
    """For a run that has no copy of its first weights: their name, as far as its digests tell."""
    names = {digest(None): "none", digest(PRETRAINED): PRETRAINED}
    named = identity.start.get("init_from", digest(None))
    files = (name for name in identity.start if name != "init_from")
    return names.get(named) or next(files, f"<weights {named}>")


def _opponent(stored: Mapping[str, Any], rows: list[dict[str, Any]]) -> str | None:
    """Older metrics do not name it, and then the settings do."""
    if (fixed := fixed_validations(rows)) and (named := opponent_in(fixed[-1])):
        return named
    opponent = stored.get("eval_opponent") or stored.get("opponent")
    if not isinstance(opponent, str):
        return opponent and show(opponent)
    with contextlib.suppress(SparringError):
        members = [pair for pair in read_mix(opponent) if pair[0] != SELF]
        return write_mix(members) if members else SELF
    return opponent


def _read_sweep(run: Path) -> _Sweep | None:
    if (trials := run.absolute().parent).name == "trials":
        with contextlib.suppress(Damaged, OSError, ValueError, RecursionError):
            record = json.loads(read_file(trials.with_name("sweep.json"), 16 * MB))
            return msgspec.convert(record, _Sweep)
    return None


def _flat_names(vary: Mapping[str, Any]) -> Iterator[str]:
    """TOML reads a dotted key as a table."""
    for key, values in vary.items():
        name = key.replace("-", "_")
        is_table = isinstance(values, dict) and TAG not in values
        yield from (f"{name}.{inner}" for inner in values) if is_table else [name]
