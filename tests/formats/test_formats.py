"""Every stored format opens its fixture, and refuses a newer version by name."""

import importlib
import io
import json
import pickle
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from gymnasium.spaces import Discrete

import evaluation
from envs.errors import SparringError
from envs.extras import MissingExtra
from envs.registry import GAMES, make_batch
from envs.sources import open_batch
from envs.stored import MB, Format, TooNew
from envs.translation import Translation
from evaluation.live.slay.log import replay
from tests.envs.mixed import MIXED
from tests.evaluation.live.playing import new_bot
from tests.formats import making
from tests.training.learner import toys  # noqa: F401 - registers the stored run's env
from training import Learner, gate, machine
from training.imitate import plan as clone_plan
from training.imitate.shards import Collection
from training.promote.production import Production
from training.rounds import store
from training.runs import checkpoints
from training.settings.schema import Settings
from training.sweep.plan import read_record
from training.tank_bot.folder import read_arguments

ROOT = Path(__file__).parents[2]
RUN, SELF_PLAY = "training/learner/version_1", "formats/version_1/self_play"
RUN_2 = "training/learner/version_2"
NEWEST = "checkpoints/48/checkpoint.json"


def in_json(name="", *keys):
    """Sets the version under `keys`, in a JSON file or in the first of its lines."""

    def change(path, version):
        file = path / name
        text = file.read_text("utf-8")
        record, end = json.JSONDecoder().raw_decode(text)
        part = record
        for key in keys:
            part = part[key]
        part["version"] = version
        if file.name == checkpoints.MANIFEST and keys:
            del record["sha256"]
            record["sha256"] = checkpoints.own_checksum(record)
        file.write_text(json.dumps(record) + text[end:], "utf-8")

    return change


def in_replay(path, version):
    path.write_bytes(evaluation.load_replay(path).as_bytes())
    in_json()(path, version)


def in_tensors(path, version):
    arrays = safetensors.numpy.load(path.read_bytes()) | {"version": np.array([version], "u4")}
    path.write_bytes(safetensors.numpy.save(arrays))


def in_arrays(path, version):
    arrays = dict(np.load(io.BytesIO(path.read_bytes())))
    np.savez(path, **arrays | {"version": version})


def restored(batch, path):
    batch.set_state(path.read_bytes())
    return batch


def pointed_at(path):
    """The stored run learnt to take the action that its observation points at."""
    pointers = np.eye(4)
    return list(map(evaluation.load_agent(path), pointers, np.roll(pointers, 1, axis=1) == 0))


def shots(path):
    """It has an LSTM, two frames and scaled observations. Torch gave the expected shots."""
    bot, mask = evaluation.load_agent(path), {"bow": [1, 0, 1], "power": None}
    actions = [bot(np.float32([7, 0.2, 0.9, 0.5]), mask) for _ in range(3)]
    return [(each["bow"], round(float(each["power"][0]), 2)) for each in actions]


def carried_on(run):
    """The steps, and the snapshots in the league, after one more update."""
    Learner(save_dir=run, threads=1, snapshot_every="1M").learn(4 * making.UPDATE)
    record = checkpoints.verify(run / "checkpoints/64")["model"]
    pool = [each for name, each in record["league"]["records"].items() if name.isdecimal()]
    return record["num_timesteps"], sorted(each["steps"] for each in pool)


def own_action_spaces(path):
    roles = Translation.from_json(json.loads(path.read_bytes())).roles
    return {role.agents[0]: role.translation.actions.space for role in roles}


def tuned(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(machine.CONFIG_VARIABLE, str(path.parent))
        return sorted(machine._read_tuned())


def passed(path):
    subject = json.loads(path.read_bytes())["for"]
    same = {
        name: subject[name] for name in subject.keys() & {*gate.SPEED_SETTINGS, "threads", "device"}
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gate, "usable_cores", lambda: subject["cores"])
        gate.require_gate(str(path), Settings(**same))
    return subject["device"]


@dataclass(frozen=True)
class Stored:
    #: From tests/.
    fixture: str
    #: Opens a copy of it as the product does, and gives something that it holds.
    read: Callable
    holds: object
    set_version: Callable


STORED = {
    "sparring-run": Stored(
        RUN, lambda run: Learner(save_dir=run).settings.n_envs, 8, in_json("settings.json")
    ),
    "sparring-checkpoint": Stored(
        RUN,
        lambda run: Learner(save_dir=run).steps,
        1920,
        in_json("checkpoints/1920/checkpoint.json"),
    ),
    "sparring-trainer-state": Stored(
        SELF_PLAY, lambda run: carried_on(run)[0], 64, in_json(NEWEST, "model")
    ),
    "sparring-league": Stored(
        SELF_PLAY, lambda run: carried_on(run)[1], [16, 48], in_json(NEWEST, "model", "league")
    ),
    "sparring-policy": Stored(RUN, pointed_at, [0, 1, 2, 3], in_json("best/policy.json")),
    "sparring-spaces": Stored(
        f"{RUN}/best",
        pointed_at,
        [0, 1, 2, 3],
        in_json("policy.json", "translation"),
    ),
    "sparring-engine-state": Stored(
        "formats/version_1/states/connect_four_Duel-v0.safetensors",
        lambda path: restored(make_batch(making.SEATED_ENV, 2), path).buffers.acting.tolist(),
        [[False, True], [True, False]],
        in_tensors,
    ),
    "sparring-seat-state": Stored(
        "formats/version_1/seats.npz",
        lambda path: restored(
            open_batch(making.SEATED_ENV, 2, opponent=making.MIX), path
        ).seats.tolist(),
        [[0], [0]],
        in_arrays,
    ),
    "sparring-replay": Stored(
        "evaluation/replays/version_1.replay",
        lambda path: evaluation.load_replay(path).header.env,
        "tank/Duel-v0",
        in_replay,
    ),
    "sparring-demonstrations": Stored(
        "training/imitate/version_1",
        lambda folder: Collection(folder).read().settings["env"],
        "Errands-v0",
        in_json("demonstrations.json"),
    ),
    "sparring-clone": Stored(
        "training/imitate/clone_version_1",
        lambda folder: clone_plan._read_manifest(folder).run["env"],
        "Errands-v0",
        in_json("clone.json"),
    ),
    "sparring-sweep": Stored(
        "training/sweep/version_1.json",
        lambda path: read_record(
            Path(shutil.copy(path, path.with_name("sweep.json"))).parent
        ).settings["total_steps"],
        9000,
        in_json(),
    ),
    "sparring-promotion": Stored(
        "training/promote/version_1",
        lambda folder: Production(folder / "production").roll_back()["rolled_back"],
        True,
        in_json("production/promotion.json"),
    ),
    "sparring-gate": Stored(f"{RUN}/gate.json", passed, "cpu", in_json()),
    "sparring-autotune": Stored(
        f"{RUN}/autotune.json", tuned, ["Pointing-v0 default cpu"], in_json()
    ),
    "sparring-rounds": Stored(
        "training/rounds/version_1",
        lambda folder: store.read(folder).progress.rounds,
        1,
        in_json("rounds.json"),
    ),
    "sparring-tank-launch": Stored(
        "formats/version_1/MyTank",
        lambda folder: read_arguments(folder / "launch.json"),
        ["--name=MyTank", "--rounds=0"],
        in_json("launch.json"),
    ),
    "sparring-slay-live": Stored(
        "evaluation/live/fixtures/log_v1.jsonl",
        lambda path: replay(path, new_bot).states,
        3,
        in_json(),
    ),
}
#: The fixtures of later versions, in order, as changes to version 1's row.
LATER = {
    "sparring-run": [{"fixture": RUN_2}],
    "sparring-checkpoint": [
        {
            "fixture": RUN_2,
            "holds": 1920,
            "set_version": in_json("checkpoints/1920/checkpoint.json"),
        }
    ],
    "sparring-league": [{"fixture": "formats/version_2/self_play", "holds": [32, 48]}],
    "sparring-policy": [
        {
            "fixture": "envs/agents/export_v2",
            "read": lambda folder: evaluation.load_agent(folder).policy.meta["version"],
            "holds": 2,
            "set_version": in_json("policy.json"),
        },
        {
            "fixture": "envs/agents/export_v3",
            "read": shots,
            "holds": [(2, 17.81), (2, 17.56), (2, 17.66)],
            "set_version": in_json("policy.json"),
        },
    ],
    "sparring-spaces": [
        {
            "fixture": "formats/version_2/spaces.json",
            "read": own_action_spaces,
            "holds": {"gunner": MIXED, "driver": Discrete(3, start=1)},
            "set_version": in_json(),
        }
    ],
    "sparring-replay": [{"fixture": "evaluation/replays/version_2.replay", "holds": "nim"}],
    "sparring-demonstrations": [{"fixture": "training/imitate/version_2"}],
    "sparring-clone": [{"fixture": "training/imitate/clone_version_2"}],
    "sparring-sweep": [{"fixture": "training/sweep/version_2.json"}],
    "sparring-rounds": [{"fixture": "training/rounds/version_2"}],
}
VERSIONS = {
    name: [first, *(replace(first, **change) for change in LATER.get(name, ()))]
    for name, first in STORED.items()
}


@cache
def declared_formats():
    formats = {}
    for package in ("envs", "evaluation", "harnesses", "training"):
        for path in (ROOT / package).rglob("*.py"):
            if re.search(r"\bFormat\(", path.read_text("utf-8")):
                module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
                found = vars(importlib.import_module(module)).values()
                formats |= {each.name: each for each in found if isinstance(each, Format)}
    return formats


def copy_of(stored, folder):
    fixture = ROOT / "tests" / stored.fixture
    return Path(
        (shutil.copytree if fixture.is_dir() else shutil.copy)(fixture, folder / fixture.name)
    )


def contents(path):
    files = [each for each in (path, *path.rglob("*")) if each.is_file() and each.name != ".lock"]
    return {each: each.read_bytes() for each in files}


def test_every_version_of_every_format_has_a_fixture():
    declared = {name: each.version for name, each in declared_formats().items()}
    assert declared == {name: len(versions) for name, versions in VERSIONS.items()}


def test_every_format_has_a_row_in_the_docs():
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    for name, each in declared_formats().items():
        (row,) = re.findall(rf"^\| `{name}` \| {each.version} \|.*", page, re.MULTILINE)
        assert f"`tests/{VERSIONS[name][-1].fixture}`" in row
        assert each.max_bytes == Format.max_bytes or f"{each.max_bytes // MB} MB" in page


@pytest.mark.parametrize(
    "stored",
    [
        pytest.param(stored, id=f"{name}-{version}")
        for name, versions in VERSIONS.items()
        for version, stored in enumerate(versions, 1)
    ],
)
def test_its_fixture_opens(stored, tmp_path):
    assert stored.read(copy_of(stored, tmp_path)) == stored.holds


@pytest.mark.parametrize("name", STORED)
def test_a_newer_version_is_refused_by_name_and_left_as_it_is(name, tmp_path):
    newest = VERSIONS[name][-1]
    newest.set_version(path := copy_of(newest, tmp_path), 99)
    before = contents(path)
    with pytest.raises(TooNew, match=f"{name} format version 99, .* Upgrade sparring-rl"):
        newest.read(path)
    assert contents(path) == before


@pytest.fixture(params=[env for env, entry in GAMES.items() if not entry.code_options])
def env(request):
    return request.param


@pytest.fixture
def batch(env):
    try:
        return make_batch(env, making.SLOTS)
    except MissingExtra as error:
        pytest.skip(str(error))


def test_a_stored_checkpoint_of_each_env_fits_its_network(env, batch):
    """A failure means that users' runs would not resume. Give a new network a new name."""
    stored = json.loads(making.network_file(env).read_bytes())
    layout = making.checkpoint_layout(batch, env)
    assert {name: layout.get(name) for name in stored} == stored


def test_a_stored_game_of_each_env_plays_to_where_it_was_saved(env, batch):
    """A failure means that the env has changed under its id, and users' games would be lost."""
    path = making.state_file(env)
    saved = safetensors.numpy.load(path.read_bytes())
    again = safetensors.numpy.load(restored(batch, path).get_state())
    assert saved["actions"].size and all(np.array_equal(again[key], saved[key]) for key in saved)


@pytest.mark.parametrize("corrected", making.CORRECTED)
def test_a_stored_game_that_passes_through_a_corrected_rule_is_refused(corrected):
    with pytest.raises(SparringError, match="other options or rules"):
        restored(make_batch(corrected, making.SLOTS), making.released_state_file(corrected))


@pytest.mark.parametrize(
    "path", sorted(making.FOLDER.glob("pickles/*")), ids=lambda path: path.stem
)
def test_a_stored_pickle_of_a_batch_is_the_same_game(path):
    """Each is three random moves into seed 1."""
    again = make_batch("/".join(path.stem.rsplit("_", 1)), 1)
    again.reset(seeds=np.array([1]))
    for _ in range(3):
        again.step(again.agent_actions("random"))
    assert pickle.loads(path.read_bytes()).render(0) == again.render(0)


def test_a_stored_run_keeps_its_games_and_its_zip_opens(tmp_path, capsys):
    run = copy_of(STORED["sparring-league"], tmp_path)
    zipped = evaluation.load_agent(run / "model.zip")
    batch, export = making.played(make_batch(making.SEATED_ENV, 2), 5), evaluation.load_agent(run)
    for seen in batch.buffers.observations["observation"][:, 0]:
        assert zipped(seen, np.ones(7)) == export(seen, np.ones(7))
    carried_on(run)
    assert "Resuming" in (said := capsys.readouterr().err) and "cannot carry on" not in said


def test_a_stored_bot_folder_boots_with_its_arguments():
    pytest.importorskip("robocode_tank_royale")
    words = [sys.executable, making.BOT / "launch.py"]
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr[:20]) == (2, "error: --rounds is 0")
