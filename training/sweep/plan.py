"""A sweep's settings, trials and record, checked before anything is written. Loads no torch."""

from __future__ import annotations

import contextlib
import math
import random
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from envs import structs
from envs.agents.bots import RANDOM
from envs.agents.mix import SELF
from envs.agents.protocol import name_of
from envs.errors import SparringError, unknown
from envs.fingerprints import digest
from envs.options import for_report
from envs.sources import open_batch
from envs.stored import Damaged, Format
from evaluation.values import OPTIONS, find_env, parse_option, read_toml
from harnesses.command import flag, flags_of, read_keywords
from harnesses.kinds import SECONDS, count, expand_home, number, optional, repeated, text
from training.console import Console
from training.experiments import Experiment, input_digests
from training.imitate.plan import SHARED as CLONE_SHARES
from training.imitate.plan import CloneSettings, env_of_demonstrations, make_clone_plan
from training.imitate.shards import Collection
from training.learner import Learner
from training.opponents import eval_opponent, has_opponent, picks_by_rating
from training.runs import atomic
from training.runs.checkpoints import own_checksum
from training.runs.folder import RunFolder
from training.runs.locking import check_free, locked
from training.settings.layers import merge, resolve, save_dir_for, stage_options
from training.settings.schema import NAMES, SETTINGS, read_settings, some_settings
from training.settings.stored import PER_LAUNCH, inherit, to_json

FORMAT = Format("sparring-sweep", 2)
MANIFEST = "sweep.json"
SWEEPS = Path("sweeps")
TRIALS, CLONES = "trials", "clones"
MAX_TRIALS = 1_000
#: What a varied name starts with, for an option of the env and for a setting of the clone.
ENV_OPTION, CLONE = "env_args.", "clone."
#: Trials that differed in these could not be judged on the same games.
COMMON = ("env", "env_args", "eval_opponent")
LENGTHS = ("duration", "total_steps")
#: These may differ from launch to launch, and from machine to machine.
OF_A_LAUNCH = PER_LAUNCH - {"init_from"}
#: What a sweep decides for each trial's run, or what would end one early.
NOT_SHARED = (
    *("timestep_limit", "duration", "save_dir", "resume", "rollback", "test_games"),
    *("target_win_rate", "on_graduation", "require_gate", "extensions", "wandb_run_name"),
    *("cluster", "actors", "seeds"),
)
SweepShares = some_settings("SweepShares", *(name for name in SETTINGS if name not in NOT_SHARED))


@dataclass(frozen=True)
class SweepSettings:
    vary: Mapping[str, Any] = flag(
        {},
        OPTIONS,
        "A setting and its values, as trunk_channels=256,512,768. Repeat the flag for each.",
    )
    duration: float | None = flag(
        None, optional(SECONDS), "The whole sweep's time, earlier launches included."
    )
    total_steps: int | None = flag(
        None, optional(count()), "In place of a time: the steps that all the trials share."
    )
    save_dir: str | None = flag(
        None, optional(text("DIR")), "The sweep's folder. Unset, one for the env under sweeps/."
    )
    trials: int | None = flag(
        None, optional(count(2)), "Tries only this many of the combinations, drawn by the seed."
    )
    keep: float = flag(0.5, number(0, 0.9, above=True), "The share that survives a round.")
    games: int = flag(500, count(2), "Validation games that judge a trial in each round.")
    demos: tuple[str, ...] = flag(
        (), repeated(text("DIR")), "Clones each trial from these demonstrations first."
    )
    clone_args: Mapping[str, Any] = flag(
        {}, OPTIONS, "A setting of those clones, as epochs=2.", aliases=("clone_arg",)
    )
    cluster: str | None = flag(None, SETTINGS["cluster"].kind, SETTINGS["cluster"].help)
    clone_share: float = flag(
        0.25, number(0, 0.9, above=True), "The most of the duration that cloning may take."
    )


class Round(msgspec.Struct):
    #: In steps or seconds: a run's length after this round, and what the winner's will be.
    length: int | float
    final_length: int | float
    #: By trial.
    outcomes: dict[str, dict[str, Any]] = {}

    def ranked(self) -> list[str]:
        """The trials that did not fail, best first. A tie goes to the earlier one."""
        scored = [name for name, outcome in self.outcomes.items() if "error" not in outcome]
        return sorted(scored, key=lambda name: (-self.outcomes[name]["score"], int(name)))


class Record(msgspec.Struct):
    """sweep.json. A sweep keeps the version that it began with, which names its clones' folders."""

    settings: dict[str, Any]
    #: Digests of the env, each model and each folder of demonstrations. Version 1 has none.
    inputs: dict[str, str] = {}
    #: Outcomes by folder.
    clones: dict[str, dict[str, Any]] = {}
    rounds: list[Round] = []
    winner: dict[str, Any] | None = None
    version: int = FORMAT.version
    #: Whether a score is a rating among the round's trials, and not one against a fixed opponent.
    rated: bool = False

    def experiment(self) -> Experiment:
        return Experiment(self.settings, self.inputs)

    @property
    def seconds(self) -> float:
        """The sum of all the jobs' times."""
        groups = [self.clones, *(each.outcomes for each in self.rounds)]
        return sum(outcome["seconds"] for group in groups for outcome in group.values())


@dataclass(frozen=True)
class Trial:
    name: str
    #: Its value of each varied setting.
    values: Mapping[str, Any]
    #: Keywords for `Learner`, and for `clone` if it starts from demonstrations.
    settings: Mapping[str, Any]
    cloning: Mapping[str, Any] | None = None
    #: The name of that clone's folder.
    clone: str = ""


class SweepPlan:
    """Making one checks the settings, every trial and the folder, and writes nothing."""

    def __init__(self, config: str | Path | None, keywords: Mapping[str, Any]) -> None:
        given = _merge({} if config is None else _read(read_toml(config), config), _read(keywords))
        if "env" in given:
            given["env"] = find_env(given["env"])
        elif given.get("demos"):
            given = _merge(env_of_demonstrations(given["demos"], given), given)
        named = given.pop("save_dir", None)
        self.folder = folder = expand_home(named or SWEEPS / save_dir_for(given).name)
        check_free(folder, MANIFEST, "--save-dir")
        self._found = found = read_record(folder)
        # A command with nothing to vary can only mean the sweep that is there.
        only_resumes = "vary" not in given
        resumed = found if found and (only_resumes or found.clones or found.rounds) else None
        # The default folder may hold another experiment, so its settings are not inherited.
        if resumed and (named or only_resumes):
            stored = resumed.settings
            start = {"init_from": stored["init_from"]} if stored.get("init_from") else {}
            given = _merge(_read(inherit(stored, given, folder) | start), given)
        self._shared, values = read_keywords([SweepShares, SweepSettings], given)
        self.own = own = SweepSettings(**values)
        if bool(own.duration) == bool(own.total_steps):
            raise SparringError(
                "A sweep needs one budget. Give either --duration or --total-steps."
            )

        settings = {"env_args": {}, "init_from": None, **self._shared, **vars(own)}
        #: What `record` stores, before it is encoded.
        self.settings = {name: settings[name] for name in settings if name not in OF_A_LAUNCH}
        version = resumed.version if resumed else FORMAT.version
        inputs = input_digests(self.settings, play=not named)
        inputs |= {path: Collection(path).digest() for path in own.demos}
        asked = Experiment(to_json(self.settings, version), inputs)
        if resumed:
            advice = "Its trials would not compare: use a new --save-dir."
            resumed.experiment().check_same(asked, f"{folder} was begun", advice)
        self.record = resumed or Record(dict(asked.settings), inputs)

        base = resolve(self._shared)
        self.verbose, self.console = base.verbose, Console(base.verbose)
        options = stage_options(base, len(base.curriculum.stages) - 1 if base.curriculum else 0)
        opponent = eval_opponent(base) or RANDOM
        with open_batch(base.env, 1, opponent=opponent, options=options) as batch:
            self.opponent_name = name_of(opponent) if has_opponent(batch) else None
            self.hidden_stats = batch.spec.hidden_stats
        if not resumed:
            self.record.rated = picks_by_rating(base) and self.opponent_name == RANDOM
        if self.record.rated:
            self.opponent_name = SELF
        #: The keywords of `evaluation.arena.play` with which every trial is judged.
        self.judging: dict[str, Any] = {"env": base.env, "episodes": own.games}
        self.judging |= {"options": options, "opponent": opponent}
        combinations = _combinations(_choices(own.vary, base.env, version), own.trials, base.seed)
        trials = [self._trial(str(n), values) for n, values in enumerate(combinations, start=1)]
        self.trials = {trial.name: trial for trial in trials}
        for trial in [] if resumed else trials:
            _check(trial)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Takes the folder. A sweep whose trials all failed may start anew with other settings."""
        folder, found = self.folder, self._found
        with locked(folder, "sweep", "--save-dir"):
            if read_record(folder) != found:
                raise SparringError(f"Another sweep has just written to {folder}. Run again.")
            runs = [path for name in (TRIALS, CLONES) if (path := folder / name).exists()]
            if runs and found and found.experiment() != self.record.experiment():
                aside = RunFolder(folder).move_aside(runs)
                self.console.say(f"The runs of the earlier sweep are now in {aside}.")
            yield

    def save(self) -> None:
        record = FORMAT.stamp | msgspec.to_builtins(self.record)
        atomic.write_json(self.folder / MANIFEST, record | {"sha256": own_checksum(record)})

    def _trial(self, name: str, values: Mapping[str, Any]) -> Trial:
        own, shared = self.own, self._shared
        options, clone_args, varied = {}, dict(own.clone_args), {}
        variable = [each for each in flags_of(SweepShares) if each not in COMMON]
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
        quiet = {"verbose": max(self.verbose - 1, 0)}
        place = {"save_dir": str(self.folder / TRIALS / name)}
        settings = merge(shared, read_settings(varied), {"env_args": options}, quiet, place)
        if not own.demos:
            if clone_args:
                raise SparringError(
                    "The clone has settings, and nothing to clone. Add --demos DIR."
                )
            return Trial(name, values, settings)

        (clone_args,) = read_keywords([CloneSettings], clone_args)
        # Unless it is given an env, a clone takes that of its demonstrations.
        cloning = {"env": self.judging["env"], "demos": own.demos, **clone_args}
        cloning |= {key: settings[key] for key in CLONE_SHARES if key in settings}
        # Trials whose clones would be the same share one.
        deciding = {key: cloning[key] for key in cloning if key not in (*OF_A_LAUNCH, "demos")}
        clone = digest(to_json(deciding, self.record.version))
        cloning["save_dir"] = settings["init_from"] = str(self.folder / CLONES / clone)
        return Trial(name, values, settings, cloning, clone)


def read_record(folder: Path) -> Record | None:
    """None if no sweep has begun there."""
    path = folder / MANIFEST
    if not path.exists():
        return None
    try:
        record = FORMAT.read(path)
        if record.pop("sha256", None) != own_checksum(record):
            raise Damaged(f"{path} does not match its checksum")
        return structs.convert(record, Record, path)
    except Damaged as fault:
        raise SparringError(
            f"{fault}. Restore it, or use a new --save-dir. Each trial's run is still there."
        ) from None


def _read(keywords: Mapping[str, Any], source: object = None) -> dict[str, Any]:
    shared, own = read_keywords([SweepShares, SweepSettings], keywords, source)
    return shared | own


def _merge(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """`upper` wins. Tables are merged key by key, and a budget replaces either kind of budget."""
    has_budget = any(upper.get(name) for name in LENGTHS)
    merged = {name: lower[name] for name in lower if not (has_budget and name in LENGTHS)}
    tables = [name for name in upper if isinstance(upper[name], dict) and lower.get(name)]
    return merged | dict(upper) | {name: {**lower[name], **upper[name]} for name in tables}


def _choices(vary: Mapping[str, Any], env: Any, version: int) -> dict[str, list[Any]]:
    """A list of values for each name. Text is split at its commas."""
    choices: dict[str, list[Any]] = {}
    for key, given in vary.items():
        name = key.replace("-", "_")
        if isinstance(given, Mapping):  # TOML reads a dotted key as a table.
            choices |= _choices({f"{name}.{inner}": given[inner] for inner in given}, env, version)
            continue
        if isinstance(given, str):
            given = [part.strip() for part in given.split(",")]
            # The trials of a version 1 sweep were begun with the text itself.
            if name.startswith(ENV_OPTION) and version > 1:
                given = [parse_option(name.removeprefix(ENV_OPTION), part, env) for part in given]
        values = list(given) if isinstance(given, list | tuple | range) else [given]
        if not values or len({digest(to_json(value)) for value in values}) < len(values):
            shown = for_report(values, key)
            raise SparringError(f"vary gives {key} the values {shown}. List each value once.")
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
    wanted = min(total, most or total)
    if wanted > MAX_TRIALS:
        raise SparringError(f"That is {wanted:,} trials. Give --trials, of at most {MAX_TRIALS:,}.")
    rng, indices = random.Random(seed), set(range(total) if wanted == total else ())
    while len(indices) < wanted:
        indices.add(rng.randrange(total))
    combinations = []
    for index in sorted(indices):
        values = {}
        for name in reversed(list(choices)):
            index, at = divmod(index, len(choices[name]))
            values[name] = choices[name][at]
        combinations.append({name: values[name] for name in choices})
    return combinations


def _check(trial: Trial) -> None:
    """Checks it in an empty folder, since whatever an earlier sweep has left will be set aside."""
    with tempfile.TemporaryDirectory() as empty:
        if trial.cloning:
            make_clone_plan(None, {**trial.cloning, "save_dir": empty})
        start = {"init_from": None} if trial.cloning else {}
        Learner(**{**trial.settings, **start, "save_dir": empty})
