"""What can be shown without starting Ray."""

import ctypes
import itertools
import json
import math
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.agents.export_files import EXPORT_FILES
from envs.agents.loading import load_agent, pretrained_folder
from envs.agents.places import locate
from envs.errors import SparringError
from envs.sources import open_batch
from evaluation import parallel
from evaluation.arena import play
from evaluation.cluster.addresses import check_address
from evaluation.cluster.archive import (
    TEMPORARY_PREFIX,
    pack,
    remove_abandoned_folders,
    temporary_folder,
    unpacked,
)
from evaluation.cluster.connection import _connected, local_environment
from evaluation.parallel import open_pool, split_evenly
from evaluation.results import Results
from tests.cluster.machines import PAGE, USERS
from tests.docs.pages import ROOT, blocks
from tests.training.toys import SPECS, make_model
from training import Learner
from training.cluster import capacity
from training.imitate.collecting import collect
from training.imitate.shards import Collection, read_index
from training.ppo.rollout import Rollout
from training.shards.wire import Piece, fill_from, pack_rollout
from training.stopping import Stop
from training.sweep.trials import Cloning, map_on_cluster

TOY = "connect_four/Duel-v0"


@pytest.fixture(autouse=True)
def _import_path_is_put_back(monkeypatch):
    """Unpacking an archive installs its modules for as long as the process lives."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("evaluation.cluster.archive._installed", {})


@pytest.fixture(scope="module")
def ray():
    return pytest.importorskip("ray", reason="clusters need the ray extra")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("local", "local"),
        ("head", "head:6379"),
        ("10.0.0.1:70", "10.0.0.1:70"),
        ("[::1]", "[::1]:6379"),
    ],
)
def test_an_address_gets_rays_port_unless_it_has_one(typed, meant):
    assert check_address(typed) == meant


@pytest.mark.parametrize("typed", ["", "a b", "head:", "head:0", "head:65536", "ray://head:1", 5])
def test_a_bad_address_is_refused_with_the_right_form(typed):
    with pytest.raises(SparringError, match="HOST:"):
        check_address(typed)


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        ({"actors": 2}, "Add --cluster"),
        ({"cluster": "local", "stock": True}, "Leave out --cluster"),
        ({"cluster": "local", "actors": 9, "n_envs": 8}, "Raise --num-envs"),
    ],
)
def test_settings_that_cannot_run_on_a_cluster_are_refused_at_once(ray, tmp_path, given, fix):
    with pytest.raises(SparringError, match=fix):
        Learner(TOY, save_dir=tmp_path, **given)


def test_nothing_imports_ray_without_a_cluster_and_its_absence_names_the_extra(tmp_path):
    script = f"""
import sys
import training.loop, training.scoreboard, training.sweep.halving
from evaluation.report import evaluate
from evaluation.round_robin import play_tournament
from training.imitate.collecting import collect
evaluate("random", "{TOY}", 2)
play_tournament(["random", "heuristic"], "{TOY}", 2)
collect(env="{TOY}", games=2, to={str(tmp_path)!r})
assert "ray" not in sys.modules
sys.modules["ray"] = None
evaluate("random", "{TOY}", 2, cluster="local")
"""
    ended = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert "the ray extra" in ended.stderr.splitlines()[-1]


def test_the_manuals_cloud_config_fits_rays_schema(ray):
    import jsonschema
    import yaml
    from ray.autoscaler._private.util import validate_config

    (text,) = (block.text for block in blocks(PAGE) if block.language == "yaml")
    validate_config(yaml.safe_load(text))
    with pytest.raises(jsonschema.ValidationError):
        validate_config(yaml.safe_load(text.replace("idle_timeout_minutes", "idle_minutes")))


@given(st.integers(1, 500), st.integers(1, 40))
def test_parts_cover_everything_once_and_differ_by_one_at_most(count, wanted):
    parts = [range(count)[part] for part in split_evenly(count, wanted)]
    assert [number for part in parts for number in part] == list(range(count))
    assert len(parts) == min(count, wanted)
    assert max(map(len, parts)) - min(map(len, parts)) <= 1


@given(st.integers(1, 30), st.integers(1, 7))
def test_games_played_in_parts_are_the_games_played_whole(games, count):
    contest = partial(play, "random", TOY, games, opponent="heuristic:1,random:3")
    first, *rest = (contest(part=part) for part in split_evenly(games, count))
    np.testing.assert_equal(vars(first.followed_by(rest)), vars(contest()))


def test_a_failure_in_a_later_part_keeps_its_game():
    spec = SPECS["discrete"]
    parts = [Results.blank(spec, np.arange(count, dtype=np.uint64)) for count in (2, 3, 1)]
    parts[1].failures[2], parts[2].failures[0] = "crashed", "hung"
    assert parts[0].followed_by(parts[1:]).failures == {4: "crashed", 5: "hung"}


@pytest.mark.parametrize("kind", SPECS)
def test_pieces_of_a_rollout_are_laid_side_by_side_whether_compressed_or_not(kind, monkeypatch):
    # Two slots of six floats, so that there are whole blocks, a short one and oversized slots.
    monkeypatch.setattr("training.shards.wire.BLOCK_BYTES", 48)
    models = [make_model(kind, (slots,), steps_per_update=6 * slots) for slots in (3, 2)]
    rollouts, pieces = [model.next_rollout() for model in models], []
    for model, rollout, compress in zip(models, rollouts, (True, False), strict=True):
        episodes = model.collect().episodes
        pieces.append(Piece(model.n_envs, pack_rollout(rollout, compress), episodes, [], 0, None))
    whole = Rollout(models[0].spec, models[0].network, 6, 5, torch.device("cpu"))
    fill_from(whole, pieces)
    for name in ("masks", "actions", "log_probs", "values", "final_values", "rewards", "ended"):
        expected = np.concatenate([getattr(each, name) for each in rollouts], axis=1)
        np.testing.assert_array_equal(getattr(whole, name), expected)
    for name, array in whole.observations.items():
        expected = np.concatenate([each.observations[name] for each in rollouts], axis=1)
        np.testing.assert_array_equal(array, expected)


@pytest.mark.parametrize("text", ["{}", "{}:2,random:1", "search+budget=2+policy={}"])
@pytest.mark.parametrize("path", ["runs/a", "~/runs/a", "{home}/runs/a"])
def test_an_archive_carries_only_the_export_of_a_run_that_is_named(
    tmp_path, monkeypatch, text, path
):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    path = path.format(home=tmp_path)
    shutil.copytree(pretrained_folder("tank/Duel-v0"), "runs/a/best")
    Path("runs/a/model.zip").write_bytes(b"large")
    archive = pack({"options": {"combat": text.format(path)}})
    shutil.rmtree("runs")
    with unpacked(archive) as value:
        assert value == {"options": {"combat": text.format(path)}}
        assert load_agent(path).env_id == "tank/Duel-v0"
        assert {each.name for each in locate(path).iterdir()} == set(EXPORT_FILES)
    with pytest.raises(SparringError, match="no model at"):
        load_agent(path)


def test_the_temporary_folders_of_killed_processes_are_removed_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as ended:
        pass
    (tmp_path / f"{TEMPORARY_PREFIX}{ended.pid}-abc/modules").mkdir(parents=True)
    (others := tmp_path / f"{TEMPORARY_PREFIX}two-{ended.pid}-abc").mkdir()
    with temporary_folder() as own:
        remove_abandoned_folders()
        assert set(tmp_path.iterdir()) == {Path(own), others}


def test_what_cannot_be_pickled_is_refused_with_the_fix():
    with pytest.raises(SparringError, match=r"cannot be sent to the cluster .*lock.* its path"):
        pack(partial(print, threading.Lock()))


def test_a_node_whose_game_has_another_engine_is_told_both_versions(ray):
    from evaluation.cluster.jobs import Cluster

    versions, checks, cluster = {"sim": "1.0"}, [], Cluster()
    cluster.check = checks.append
    with open_batch(TOY, 1) as batch, pytest.MonkeyPatch.context() as patch:
        batch.spec = replace(batch.spec, engine=versions)
        patch.setattr("evaluation.cluster.jobs.open_batch", lambda *_, **__: nullcontext(batch))
        cluster.check_env(TOY, {})
        (on_the_node,) = checks
        on_the_node()
        versions["sim"] = "2.0"
        with pytest.raises(SparringError, match=r"engine is .*2\.0.* this machine's is .*1\.0"):
            on_the_node()


def test_a_local_cluster_inherits_no_setting_that_would_open_it():
    unsafe = ("RAY_AUTH_TOKEN_PATH", "RAY_AUTH_SKIP_METRICS", "RAY_ENABLE_K8S_TOKEN_AUTH")
    unsafe += ("RAY_enable_cluster_auth", "RAY_REDIS_ADDRESS", "RAY_ADDRESS")
    kept = {"PATH": "/bin", "RAY_TMPDIR": "/scratch", "RAY_worker_niceness": "0"}
    inherited = dict.fromkeys(unsafe, "1") | kept | {"RAY_AUTH_MODE": "disabled"}
    inherited |= {"RAY_AUTH_TOKEN": "shared", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
    variables = local_environment(inherited, "/empty", "own")
    assert kept.items() <= variables.items() and variables.keys().isdisjoint(unsafe)
    assert (variables["RAY_AUTH_MODE"], variables["RAY_AUTH_TOKEN"]) == ("token", "own")
    assert variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"


@pytest.mark.skipif(sys.platform == "win32", reason="it calls the C library of Unix")
def test_sigterm_still_asks_a_run_to_save_after_rays_own_code_has_taken_it(monkeypatch):
    def take_sigterm(*_, **__):
        ctypes.CDLL(None).signal(signal.SIGTERM, ctypes.c_void_p(signal.SIG_IGN))

    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(init=take_sigterm, shutdown=dict))
    with Stop() as stop, _connected("auto", None):
        signal.raise_signal(signal.SIGTERM)
    assert stop.requested


def test_workers_map_in_order_take_items_as_they_need_them_and_raise_what_a_call_raises():
    with open_pool(workers=1) as pool:
        roots = pool.map(math.sqrt, itertools.count(9, -1))
        assert [next(roots) for _ in range(10)] == [math.sqrt(n) for n in range(9, -1, -1)]
        with pytest.raises(ValueError, match=r"math domain|nonnegative"):
            next(roots)


class InThisProcess:
    """Stands in for a Cluster, and does each job as it is given."""

    def __init__(self, cpus, gpus=0):
        self.cpus, self.gpus, self.jobs = cpus, gpus, []

    def check_env(self, *arguments):
        pass

    def room(self, cpus, gpus=0):
        return self.gpus if gpus else self.cpus

    width = room

    def submitter(self, function, cpus, gpus=0, interruptible=False):
        def submit(item):
            self.jobs.append((item, gpus))
            done = Future()
            with unpacked(pack(function, False)) as call, unpacked(pack(item, False)) as argument:
                done.set_result(call(argument))
            return done

        return submit


@settings(max_examples=6)
@given(
    cpus=st.integers(1, 9),
    slots=st.integers(1, 12),
    length=st.sampled_from(["decisions", "games"]),
    totals=st.lists(st.integers(1, 150), min_size=2, max_size=2).map(sorted),
)
def test_any_cluster_keeps_the_same_games_in_the_same_order(
    ray, tmp_path_factory, cpus, slots, length, totals
):
    cluster, found = InThisProcess(cpus), []
    for address in (None, "local"):
        folder = tmp_path_factory.mktemp("demonstrations")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(parallel, "open_cluster", lambda *_: nullcontext(cluster))
            for total in totals:
                sizes = {"n_envs": slots, length: total}
                collect(env=TOY, agent="random", to=folder, cluster=address, **sizes)
        indices = map(read_index, Collection(folder).shards())
        found.append([(each.numbers.tolist(), each.rewards.tolist()) for each in indices])
    assert found[1] == found[0]
    assert length != "games" or sum(len(games) for games, _ in cluster.jobs) == totals[-1]


def note_the_device(job):
    folder = Path(job.keywords["save_dir"])
    (folder / "device").write_text((folder / "start").read_text() + job.keywords["device"])
    return {"seconds": 0.0}


@pytest.mark.parametrize(
    ("device", "gpus", "reserved", "there"),
    [("auto", 2, 1, "auto"), ("auto", 0, 0, "cpu"), ("cuda:1", 2, 1, "cuda"), ("cpu", 2, 0, "cpu")],
)
def test_a_trial_that_may_use_a_gpu_reserves_its_own_and_its_folder_comes_back(
    ray, tmp_path, monkeypatch, device, gpus, reserved, there
):
    monkeypatch.setenv("SPARRING_CONFIG_DIR", str(tmp_path))
    (folder := tmp_path / "trial").mkdir()
    (folder / "start").write_text("on ")
    cluster, job = InThisProcess(4, gpus), Cloning({"save_dir": str(folder), "device": device})
    assert list(map_on_cluster(cluster, note_the_device, [job])) == [{"seconds": 0}]
    assert [count for _, count in cluster.jobs] == [reserved]
    assert (folder / "device").read_text() == f"on {there}"


@pytest.mark.parametrize(("cpus", "busier"), [(1, "weights"), (1000, "wire")])
def test_capacity_divides_the_link_by_its_busier_way(monkeypatch, capsys, cpus, busier):
    monkeypatch.syspath_prepend(USERS)
    flags = (
        f"--env own_game:Pointing --rollouts 1 --threads 1 --node-cpus {cpus} --link-gbits 0.008"
    )
    assert capacity.main(flags.split()) == 0
    result = json.loads(capsys.readouterr().out)
    # Four floats seen, a mask, an action, five floats, a count of moves, an order and three flags.
    decision = 16 + 1 + 2 + 20 + 4 + 4 + 3
    # An episode's record is 27 bytes, and it has five decisions.
    assert result["raw_bytes_per_decision"] == pytest.approx(decision + 27 / 5, abs=1)
    assert result["wire_bytes_per_decision"] < result["raw_bytes_per_decision"]
    link = 1e6 / result[f"{busier}_bytes_per_decision"]
    expected = link / result["actor_steps_per_s"] / cpus
    assert result["nodes_to_fill_link"] == pytest.approx(expected, rel=0.05)
