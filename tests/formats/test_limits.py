"""The faults that fuzzing has found, by kind, and the limits in docs/formats.md."""

import gzip
import io
import json
import os
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from envs import records
from envs.agents.export_files import read_files
from envs.agents.exported import ExportedPolicy
from envs.arrays import read_array, read_arrays
from envs.errors import SparringError
from envs.registry import make_batch
from envs.sources import open_batch
from envs.stored import MB, Damaged, Format
from evaluation.live.slay import log
from evaluation.live.slay.log import read_records
from harnesses.declaration import read_declaration
from harnesses.errors import Violation
from harnesses.view import read_view
from tests.formats import making
from tests.fuzz.cases import File, json_file, safetensors_file
from tests.fuzz.targets import checkpoints, engine_states
from tests.training.toys import make_model
from training import Learner
from training.settings.schema import SETTINGS, read_settings

EXPORT = Path(__file__).parents[1] / "training/learner/version_1/best"
HUGE = 10**11


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "ours", "version": 1, "a": ' + "[" * 65 + "]" * 65 + "}", "over 64 deep"),
        ('{"format": "ours", "version": true}', "no ours format version"),
        ('{"format": "ours", "version": 0}', "no ours format version"),
        (" " * (MB + 1), "over its limit of 1 MB"),
    ],
    ids=["deep", "true", "zero", "large"],
)
def test_a_manifest_has_a_size_a_depth_and_a_whole_version(text, message, tmp_path):
    (path := tmp_path / "ours.json").write_text(text, "utf-8")
    with pytest.raises(Damaged, match=message):
        Format("ours", 1, MB).read(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_pipe_in_place_of_a_file_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "policy.json")
    with pytest.raises(SparringError, match=r"policy\.json is missing"):
        ExportedPolicy.load(tmp_path)


def test_arrays_take_no_more_memory_than_their_bytes():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(lie := io.BytesIO(), header)
    with pytest.raises(ValueError, match="does not fill its shape"):
        read_array(lie.getvalue())
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.npy", bytes(MB))
    with pytest.raises(ValueError, match="compressed"):
        read_arrays(bomb.getvalue())


def test_logs_and_traces_are_not_unpacked_without_end(tmp_path, monkeypatch):
    (path := tmp_path / "bomb.gz").write_bytes(gzip.compress(b"[" + b" " * 2 * MB + b"]"))
    monkeypatch.setattr(log, "FORMAT", replace(log.FORMAT, max_bytes=MB))
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", MB)
    for read in (read_records, records.read_records):
        with pytest.raises(SparringError, match=r"over .*1 MB"):
            list(read(path))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["translation"].update(action_shape=[44]), "does not fit"),
        (lambda d: d["translation"]["leaves"][0].update(shape=[4.0]), "Expected `int`"),
        (lambda d: d["translation"]["leaves"][0].update(sizes=[HUGE]), "does not fit"),
        (lambda d: d.update(returns={"mean": 0, "deviation": 1e308}), "returns.deviation"),
    ],
    ids=["actions", "shape", "sizes", "returns"],
)
def test_an_export_whose_parts_disagree_is_refused_as_it_loads(change, message):
    files = read_files(EXPORT)
    change(document := json.loads(files["policy.json"]))
    with pytest.raises(SparringError, match=message):
        ExportedPolicy({**files, "policy.json": json.dumps(document).encode()}, "here")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r["progress"].update(stage=1), "its stage or its steps"),
        (lambda r: r["progress"].update(win_rate="high"), "progress.win_rate"),
        (lambda r: r["model"].update(num_timesteps=HUGE), "its stage or its steps"),
        (lambda r: r["settings"].update(curriculum=[1]), "its curriculum"),
        (lambda r: r.update(model=None), r"\$\.model"),
        (lambda r: r.update(acceleration={"bf16": "yes"}), "acceleration.bf16"),
        (lambda r: r["spaces"].clear(), "observation_space.*spaces"),
        (lambda r: r["files"].clear(), "lists no state"),
        (lambda r: r["model"]["league"]["records"]["0"].update(games=0), "part of its league"),
    ],
    ids=["stage", "type", "steps", "stages", "model", "choice", "spaces", "files", "league"],
)
def test_a_checkpoint_with_sound_checksums_and_a_wrong_field_is_refused(change, message, tmp_path):
    run = shutil.copytree(making.RUN, tmp_path / "run")
    path = run / "checkpoints/48/checkpoint.json"
    change((manifest := json_file(path.read_bytes())).content)
    checkpoints.seal(manifest, path.parent)
    path.write_bytes(manifest.to_bytes())
    with pytest.raises(SparringError, match=message):
        Learner(save_dir=run, threads=1).learn(64)


@pytest.mark.parametrize(
    "value",
    ["9" * 5000, "9" * 5000 + ":1", "9" * 5000 + "s", 10**400],
    ids=["count", "schedule", "duration", "int"],
)
def test_no_setting_fails_on_a_number_of_any_length(value):
    refused = set()
    for name in SETTINGS:
        try:
            read_settings({name: value})
        except SparringError:
            refused.add(name)
    assert {"seed", "n_envs", "checkpoint_every", "gae_gamma"} <= refused


@pytest.mark.parametrize("name", ["opponent", "eval_opponent", "init_from"])
def test_a_name_too_long_for_a_file_is_refused(name, tmp_path):
    with pytest.raises(SparringError, match="xxx"):
        Learner(making.SEATED_ENV, save_dir=tmp_path, **{name: "x" * 5000})


def test_games_against_a_snapshot_that_the_league_lacks_start_afresh(tmp_path, capsys):
    run = shutil.copytree(making.RUN, tmp_path / "run")
    path = run / "checkpoints/48"
    tensors = safetensors_file((path / "state.safetensors").read_bytes())
    seats = engine_states.unpack(tensors.content["batch.0.state"].tobytes())
    # The members are random, the graduate's empty place, and two snapshots.
    seats.content["drawn_of_4"] = File("npy", np.ones(making.SLOTS, np.int64))
    tensors.content["batch.0.state"] = seats
    (path / "state.safetensors").write_bytes(tensors.to_bytes())
    checkpoints.seal(manifest := json_file((path / "checkpoint.json").read_bytes()), path)
    (path / "checkpoint.json").write_bytes(manifest.to_bytes())
    Learner(save_dir=run, threads=1).learn(64)
    assert "cannot carry on" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "change"),
    [("advantages", lambda a: a[:1]), ("actions", lambda a: a + 99), ("masks", lambda a: a.int())],
    ids=["short", "illegal", "type"],
)
def test_a_saved_rollout_that_no_env_gave_is_refused(name, change):
    model = make_model(max_policy_lag=1)
    model.iterate()
    state = model.get_state()
    state.tensors[f"pending.{name}"] = change(state.tensors[f"pending.{name}"])
    with pytest.raises(SparringError, match="part of its last rollout"):
        model.set_state(state)


def test_a_saved_state_shows_its_games_whatever_masks_it_holds():
    batch = open_batch(making.SEATED_ENV, making.SLOTS, opponent=making.MIX)
    batch.set_state(making.SEATS.read_bytes())
    masks, file = batch.buffers.masks.copy(), engine_states.unpack(making.SEATS.read_bytes())
    file.content["masks"] = File("npy", ~masks)
    batch.set_state(file.to_bytes())
    assert np.array_equal(batch.buffers.masks, masks)


@pytest.mark.parametrize(
    "change",
    [{"rewards": np.full((2, 2), np.nan, "f4")}, {"seeds": np.full(2, np.inf)}],
    ids=["rewards", "seeds"],
)
def test_a_saved_state_with_no_finite_numbers_is_refused(change):
    file = safetensors_file(making.state_file(making.SEATED_ENV).read_bytes())
    file.content |= change
    with pytest.raises(SparringError, match="damaged"):
        make_batch(making.SEATED_ENV, making.SLOTS).set_state(file.to_bytes())


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ({"stats": [f"s{n}" for n in range(1025)]}, "1,024 names"),
        ({"seats": 64, "observation": {"a": {"shape": [1 << 22]}}}, "game.seats.* from 1 to 8"),
    ],
    ids=["names", "seats"],
)
def test_a_harness_may_declare_only_so_much(game, message):
    with pytest.raises(Violation, match=message):
        read_declaration({"protocol": 1, **game})


def test_a_harnesss_rewards_add_up_and_its_text_prints():
    game = read_declaration({"protocol": 1})
    assert read_view({"view": {"legal": [0], "text": "é\ud800"}}, game).text == "é?"
    with pytest.raises(Violation, match=r"view\.rewards"):
        read_view({"view": {"legal": [0], "rewards": [3e38]}}, game)
