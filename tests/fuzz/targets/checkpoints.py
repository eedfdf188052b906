"""Checkpoints, with the settings and the best model of their run: resumed for an update."""

import hashlib
import json
import tempfile
from pathlib import Path
from unittest import mock

from envs.errors import SparringError
from tests.fuzz.cases import Case, File, json_file, raw_file, safetensors_file
from tests.training.learner.toys import ENV_ID, newest
from training import Learner, loop, saving  # noqa: F401 - loaded now, for its coverage
from training.console import Console
from training.runs import atomic, checkpoints
from training.runs.checkpoints import MANIFEST, TENSORS

UPDATE = 8
#: Whatever sets the size of the work is given again, since a run may ask for any amount of it.
GIVEN = {
    "n_envs": 2,
    "steps_per_update": UPDATE,
    "ppo_batch_size": UPDATE,
    "ppo_epochs": 1,
    "trunk_channels": 4,
    "trunk_blocks": 0,
    "critic_hidden": 4,
    "pool_size": 2,
    "eval_games": 1,
    "actor_groups": 1,
    "threads": 1,
    "workers": 0,
    "device": "cpu",
    "precision": "fp32",
    "compile": False,
    "log_to_wandb": False,
    "verbose": 0,
}
STAGES = {"stages": [{"steps": UPDATE, "options": {"prize": 2}}, {"options": {"prize": 1}}]}
#: What is given at each launch, and what the run remembers.
RUNS = [
    ({"env": ENV_ID}, {"max_policy_lag": 1, "curriculum": STAGES}),
    (
        {"env": "tank/Duel-v0", "env_args": {"max_decisions": 6}},
        {"opponent": "random:1,self:2", "snapshot_every": UPDATE},
    ),
    ({"env": ENV_ID}, {"stock": True}),
]
READERS = {
    ".json": json_file,
    ".safetensors": safetensors_file,
    ".onnx": raw_file,
    ".npz": raw_file,
}


def learn(steps=None, **settings):
    with (
        mock.patch.object(atomic, "sync"),
        mock.patch.object(Console, "warn"),
        mock.patch.object(saving, "write_zip"),
    ):
        learner = Learner(**GIVEN, **settings)
        learner.learn(steps or learner.steps + 1)


def samples():
    for given, remembered in RUNS:
        with tempfile.TemporaryDirectory() as run:
            learn(2 * UPDATE, save_dir=run, **given, **remembered)
            paths = [
                Path(run, "settings.json"),
                *Path(run, "best").iterdir(),
                *newest(run).iterdir(),
            ]
            files = {
                path.relative_to(run).as_posix(): READERS[path.suffix](path.read_bytes())
                for path in sorted(paths)
            }
        # Exports have a fuzzer of their own.
        exports = {name: files.pop(name) for name in list(files) if "policy." in name}
        yield Case({"given": given, "exports": exports}, files)
        best = {name: file for name, file in files.items() if name.startswith("best")}
        yield Case({"given": given, "exports": exports, "init_from": True}, best)


def seal(manifest, folder):
    if isinstance(record := manifest.content, dict):
        if isinstance(sums := record.get("files"), dict) and TENSORS in sums:
            sums[TENSORS] = hashlib.sha256((folder / TENSORS).read_bytes()).hexdigest()
        record.pop("sha256", None)
        record["sha256"] = checkpoints.own_checksum(json.loads(File("json", record).to_bytes()))


def check(case):
    with tempfile.TemporaryDirectory() as folder:
        run, files = Path(folder, "run"), case.setup["exports"] | case.files
        for name in sorted(files, key=lambda name: name.endswith(MANIFEST)):
            (run / name).parent.mkdir(parents=True, exist_ok=True)
            if case.sealed and name.endswith(MANIFEST):
                seal(files[name], (run / name).parent)
            (run / name).write_bytes(files[name].to_bytes())
        where = {"save_dir": run}
        if case.setup.get("init_from"):
            where = {"save_dir": Path(folder, "new"), "init_from": str(run / "best")}
        try:
            learn(**case.setup["given"], **where)
        except SparringError:
            return False
    return True
