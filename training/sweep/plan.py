"""A sweep's trials and its record, checked before anything is written. Loads no torch."""

from __future__ import annotations

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envs.errors import SparringError, unknown
from envs.paths import expand_home
from envs.sources import open_batch
from envs.stored import Damaged, Format
from evaluation.values import read_toml
from training.imitate.plan import SHARED as CLONE_SHARES
from training.imitate.plan import env_of_demonstrations, make_clone_plan
from training.imitate.settings import CloneSettings
from training.learner import Learner
from training.opponents import eval_opponent
from training.runs import atomic
from training.runs.checkpoints import own_checksum
from training.runs.locking import check_free
from training.settings.commands import read_keywords
from training.settings.layers import merge, resolve, save_dir_for, stage_options
from training.settings.schema import NAMES, SETTINGS, about_each, read_settings
from training.settings.stored import digest, inherit, show, to_json
from training.sweep.settings import SweepSettings, SweepShares

FORMAT = Format("sparring-sweep", 1)
MANIFEST = "sweep.json"
SWEEPS = Path("sweeps")
MAX_TRIALS = 1_000
#: What a varied name starts with, for an option of the env and for a setting of the clone.
ENV_OPTION, CLONE = "env_args.", "clone."
#: Trials that differed in these could not be judged on the same games.
COMMON = ("env", "env_args", "eval_opponent")
LENGTHS = ("duration", "total_steps")
#: These may differ from launch to launch, and from machine to machine.
OF_A_LAUNCH = [
    name for name in SETTINGS if SETTINGS[name].on_resume == "each time" and name != "init_from"
]


@dataclass(frozen=True)
class Trial:
    name: str
    #: Its value of each varied setting.
    values: Mapping[str, Any]
    #: Keywords for `Learner`, and for `clone` if it starts from demonstrations.
    settings: Mapping[str, Any]
    cloning: Mapping[str, Any] | None


@dataclass(frozen=True)
class SweepPlan:
    folder: Path
    own: SweepSettings
    verbose: int
    trials: list[Trial]
    #: For `evaluation.arena.play`.
    judging: dict[str, Any]
    #: `settings`, `clones` by folder, `rounds` and `winner`. The sweep adds to it as it goes.
    record: dict[str, Any]

    def write(self) -> None:
        record = {**FORMAT.stamp, **self.record}
        atomic.write_json(self.folder / MANIFEST, record | {"sha256": own_checksum(record)})


def make_sweep_plan(config: str | Path | None, keywords: Mapping[str, Any]) -> SweepPlan:
    given = _over(_read_file(config), _read(keywords))
    if given.get("demos") and "env" not in given:
        given = _over(env_of_demonstrations(given["demos"], given), given)
    default = SWEEPS / save_dir_for({**given, "save_dir": None}).name
    folder = expand_home(given.pop("save_dir", None) or default)
    check_free(folder, MANIFEST, "--save-dir")
    record = read_record(folder)
    if is_under_way := bool(record and (record["clones"] or record["rounds"])):
        stored = record["settings"]
        start = {"init_from": stored["init_from"]} if stored["init_from"] else {}
        given = _over(_read(inherit(stored, given, folder) | start), given)
    shared, own_values = read_keywords([SweepShares, SweepSettings], given)
    own = SweepSettings(**own_values)
    if bool(own.duration) == bool(own.total_steps):
        raise SparringError("A sweep needs one budget. Give either --duration or --total-steps.")
    settings = _stored(shared, own)
    if is_under_way:
        _check_unchanged(record["settings"], settings, folder)
    else:
        record = {"settings": settings, "clones": {}, "rounds": [], "winner": None}

    base = resolve(shared)
    options = stage_options(base, len(base.curriculum.stages) - 1 if base.curriculum else 0)
    opponent = eval_opponent(base)
    open_batch(base.env, 1, opponent=opponent, options=options).close()
    judging = {"env": base.env, "episodes": own.games, "options": options, "opponent": opponent}
    combinations = _combinations(_choices(own.vary), own.trials, base.seed)
    trials = [
        _trial(str(number), values, shared, own, folder)
        for number, values in enumerate(combinations, start=1)
    ]
    if not is_under_way:
        for trial in trials:
            _check(trial)
    return SweepPlan(folder, own, base.verbose, trials, judging, record)


def read_record(folder: Path) -> dict[str, Any]:
    """Empty if no sweep has begun there."""
    path = folder / MANIFEST
    if not path.exists():
        return {}
    try:
        record = FORMAT.read(path)
        if record.pop("sha256", None) != own_checksum(record):
            raise Damaged(f"{path} does not match its checksum")
    except Damaged as fault:
        raise SparringError(
            f"{fault}. Restore it, or use a new --save-dir. Each trial's run is still there."
        ) from None
    return record


def _read(keywords: Mapping[str, Any]) -> dict[str, Any]:
    shared, own = read_keywords([SweepShares, SweepSettings], keywords)
    return shared | own


def _read_file(config: str | Path | None) -> dict[str, Any]:
    keywords = {} if config is None else read_toml(config)
    try:
        return _read(keywords)
    except SparringError as error:
        raise SparringError(f"In {config}: {error}") from None


def _over(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key, and a budget replaces either kind of budget."""
    has_budget = any(upper.get(name) for name in LENGTHS)
    merged = {name: lower[name] for name in lower if not (has_budget and name in LENGTHS)}
    tables = [name for name in upper if isinstance(upper[name], dict) and lower.get(name)]
    return merged | dict(upper) | {name: {**lower[name], **upper[name]} for name in tables}


def _stored(shared: Mapping[str, Any], own: SweepSettings) -> dict[str, Any]:
    everything = {"env_args": {}, "init_from": None, **shared, **vars(own)}
    return to_json({name: everything[name] for name in everything if name not in OF_A_LAUNCH})


def _check_unchanged(before: Mapping[str, Any], now: Mapping[str, Any], folder: Path) -> None:
    for name in now:
        if before.get(name) != now[name]:
            was = f"{name}={show(before[name])}" if before.get(name) is not None else f"no {name}"
            raise SparringError(
                f"{folder} is a sweep with {was}, but this asks for {show(now[name])}. Its trials "
                "would not compare: use a new --save-dir."
            )


def _choices(vary: Mapping[str, Any]) -> dict[str, list[Any]]:
    """A list of values for each name. Text is split at its commas."""
    choices: dict[str, list[Any]] = {}
    for key, given in vary.items():
        name = key.replace("-", "_")
        if isinstance(given, Mapping):  # TOML reads a dotted key as a table.
            choices |= _choices({f"{name}.{inner}": given[inner] for inner in given})
            continue
        if isinstance(given, str):
            given = [part.strip() for part in given.split(",")]
        values = list(given) if isinstance(given, list | tuple | range) else [given]
        if not values or len({digest(to_json(value)) for value in values}) < len(values):
            raise SparringError(f"vary gives {key} the values {values}. List each value once.")
        choices[name] = values
    return choices


def _combinations(
    choices: Mapping[str, list[Any]], most: int | None, seed: int
) -> list[dict[str, Any]]:
    total = math.prod(map(len, choices.values()))
    if total < 2:
        raise SparringError(
            "A sweep needs two trials or more. Give a setting several values, as --vary "
            "trunk_channels=256,512,768."
        )
    count = min(total, most or total)
    if count > MAX_TRIALS:
        raise SparringError(f"That is {count:,} trials. Give --trials, of at most {MAX_TRIALS:,}.")
    rng, numbers = random.Random(seed), set(range(total) if count == total else ())
    while len(numbers) < count:
        numbers.add(rng.randrange(total))
    combinations = []
    for number in sorted(numbers):
        values = {}
        for name in reversed(list(choices)):
            number, at = divmod(number, len(choices[name]))
            values[name] = choices[name][at]
        combinations.append({name: values[name] for name in choices})
    return combinations


def _trial(
    name: str, values: Mapping[str, Any], shared: Mapping[str, Any], own: SweepSettings, sweep: Path
) -> Trial:
    options, clone_args, varied = {}, dict(own.clone_args), {}
    variable = [each for each in about_each(SweepShares) if each not in COMMON]
    for key, value in values.items():
        if key.startswith(ENV_OPTION):
            options[key.removeprefix(ENV_OPTION)] = value
        elif key.startswith(CLONE):
            clone_args[key.removeprefix(CLONE)] = value
        elif NAMES.get(key) in variable:
            varied[key] = value
        elif key in NAMES:
            raise SparringError(f"A sweep cannot vary {key}, which all its trials must share.")
        else:
            raise SparringError(
                f"{unknown('setting to vary', key, variable)} Write an option of the env as "
                f"{ENV_OPTION}NAME, and a setting of the clone as {CLONE}NAME."
            )
    quiet = {"verbose": max(shared.get("verbose", 1) - 1, 0)}
    place = {"save_dir": str(sweep / "trials" / name)}
    settings = merge(shared, read_settings(varied), {"env_args": options}, quiet, place)
    if not own.demos:
        if clone_args:
            raise SparringError("The clone has settings, and nothing to clone. Add --demos DIR.")
        return Trial(name, values, settings, None)

    (clone_args,) = read_keywords([CloneSettings], clone_args)
    # Without a name of its own, the clone would take the demonstrations' env and not the sweep's.
    cloning = {"env": resolve(settings).env, "demos": own.demos, **clone_args}
    cloning |= {key: settings[key] for key in CLONE_SHARES if key in settings and key != "save_dir"}
    # Trials whose clones would be the same share one.
    deciding = {key: cloning[key] for key in cloning if key not in (*OF_A_LAUNCH, "demos")}
    cloning["save_dir"] = str(sweep / "clones" / digest(to_json(deciding)))
    return Trial(name, values, settings | {"init_from": cloning["save_dir"]}, cloning)


def _check(trial: Trial) -> None:
    if trial.cloning:
        make_clone_plan(None, trial.cloning)
    Learner(**{**trial.settings, **({"init_from": None} if trial.cloning else {})})
