"""Two real Ray nodes, which share a cable and no files."""

import json
import re
import shlex
import shutil
import signal
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from envs.agents.loading import pretrained_folder
from evaluation.cluster.archive import ENGINE, ENGINE_DIGEST
from tests.cluster.machines import (
    ADDRESS,
    BESIDE_SILENT_PORT,
    HEAD,
    PAGE,
    WORKER,
    commands_in_the_manual,
    finish,
    metrics_of,
    send,
    wait_until,
)
from tests.docs.pages import ROOT, blocks

pytestmark = [pytest.mark.xdist_group("two_nodes"), pytest.mark.timeout(1200)]

SMALL_RUN = "--num-envs 8 --steps-per-update 128 --trunk-channels 8 --eval-games 2 --threads 1"
#: By command: what is given in place of the manual's sizes, or besides.
SCALED = {
    "training.maskable_ppo": f"--total-steps 512 --test-games 2 {SMALL_RUN}",
    "evaluation.evaluate": "--episodes 5",
    "evaluation.tournament": "--episodes 4",
    "training.imitate": "--decisions 500",
    "training.sweep": f"--total-steps 256 --games 2 --clone-arg epochs=0.5 {SMALL_RUN}",
}


def from_the_manual(module, cluster=ADDRESS):
    (words,) = (each for each in commands_in_the_manual() if module in each and ADDRESS in each)
    scaled = shlex.split(SCALED[module])
    for flag in {"--cluster", *scaled[::2]} & set(words):
        del words[words.index(flag) : words.index(flag) + 2]
    return shlex.join([*words, *scaled, *(["--cluster", cluster] if cluster else [])])


def without(result, *keys):
    return {key: value for key, value in result.items() if key not in keys}


def arrays_in(folder):
    return load_file(folder / "state.safetensors")


@pytest.fixture(scope="module")
def manual(nodes):
    """A folder in which a policy stands where the manual's run would."""
    folder = nodes.head.new_folder("manual")
    shutil.copytree(pretrained_folder("civ/Duel-v0"), folder / "runs/civ/best")
    return folder


@pytest.fixture(scope="module")
def demonstrations(nodes, manual):
    return nodes.head.run(from_the_manual("training.imitate"), manual).result


def test_the_nodes_have_no_way_out_and_no_files_in_common(nodes, manual):
    nodes.head.run(f"test -d {manual}/runs")
    nodes.worker.run(f"test ! -e {nodes.head.work}")
    for machine in (nodes.head, nodes.worker):
        (route,) = machine.run("ip route").stdout.splitlines()
        assert route.startswith("10.0.0.0/24 ")


def test_the_manuals_run_logs_its_actors_and_its_lag_and_plays_its_test_games(nodes):
    folder = nodes.head.new_folder("training")
    assert nodes.head.run(from_the_manual("training.maskable_ppo"), folder).result["episodes"] == 2
    rows = metrics_of(folder / "runs/civ")
    assert [row["steps"] for row in rows] == [128, 256, 384, 512]
    assert {(row["cluster/actors"], row["cluster/nodes"]) for row in rows} == {(2, 2)}
    assert [row.get("train/policy_lag") for row in rows] == [None, 0, 1, 1]
    assert rows[-1]["eval/games"] == 2


@pytest.mark.parametrize(
    "module", ["evaluation.evaluate", pytest.param("evaluation.tournament", marks=pytest.mark.slow)]
)
def test_games_give_the_results_of_one_process(nodes, manual, module):
    spread, alone = (nodes.head.run(from_the_manual(module, at), manual) for at in (ADDRESS, None))
    assert spread.result == alone.result
    assert spread.tables == alone.tables


@pytest.mark.slow
def test_demonstrations_are_those_of_one_process(nodes, manual, demonstrations):
    command = from_the_manual("training.imitate", None).replace("demonstrations/civ", "alone")
    alone = nodes.head.run(command, manual).result
    assert without(demonstrations, "to", "seconds") == without(alone, "to", "seconds")
    ours, theirs = (
        without(load_file(manual / name / "shard-00001.safetensors"), "seconds")
        for name in ("demonstrations/civ", "alone")
    )
    np.testing.assert_equal(ours, theirs)


@pytest.mark.slow
def test_a_sweep_brings_its_clone_and_its_trials_home(nodes, manual, demonstrations):
    before = set((nodes.worker.folder / "tmp").glob("sparring-on-*"))
    result = nodes.head.run(from_the_manual("training.sweep"), manual).result
    assert result["finished"]
    assert [trial["steps"] for trial in result["trials"]] == [128, 128]
    (clone,) = (manual / "sweeps/civ/clones").iterdir()
    cloned = arrays_in(clone / "best")
    for trial in result["trials"]:
        trained = arrays_in(manual / trial["run"] / "checkpoints/128")
        moves = [np.abs(trained[name] - cloned[name]).max() for name in cloned if "network" in name]
        # One step of Adam moves a weight by the learning rate at most.
        assert max(moves) > 0
        assert np.median(moves) < 0.01
    assert set((nodes.worker.folder / "tmp").glob("sparring-on-*")) <= before


@pytest.mark.slow
def test_the_manuals_python_runs(nodes, manual):
    (code,) = (block.text for block in blocks(PAGE) if block.language == "python")
    script = code.replace("episodes=1000", "episodes=2") + "print(report['episodes'])"
    assert nodes.head.run(f"python -c {shlex.quote(script)}", manual).stdout == "2\n"


@pytest.mark.slow
def test_agents_and_modules_travel_however_they_are_named(nodes):
    folder = nodes.head.new_folder("travel")
    pairs = nodes.head.run(f"python play_both_ways.py {ADDRESS}", folder).result
    assert len(pairs) >= 3
    for name, (alone, spread) in pairs.items():
        assert spread == alone, name


@pytest.mark.slow
def test_a_league_run_that_moves_to_a_cluster_and_back_ends_as_one_that_stayed(nodes):
    folder = nodes.head.new_folder("moving")
    heard = nodes.head.run(f"python train_both_ways.py {ADDRESS}", folder).result
    assert len(heard["moved"]) == 4 * 16
    assert heard["moved"] == heard["still"]
    still, moved = (metrics_of(folder / run) for run in ("still", "moved"))
    assert ["cluster/actors" in row for row in moved] == [False] * 2 + [True] * 4 + [False] * 2
    for key in ("stage", "games_against/self", "win_rate_against/rival", "eval/score"):
        assert any(key in row for row in moved[2:6])
        assert [row.get(key) for row in moved] == [row.get(key) for row in still]
    np.testing.assert_equal(*(arrays_in(folder / run / "checkpoints/2048") for run in heard))


@pytest.mark.slow
def test_actors_that_compute_gradients_give_one_machines_bits_and_outlive_a_node(nodes):
    folder = nodes.head.new_folder("gradients")
    command = "exec python -m training.maskable_ppo --env connect_four/Duel-v0 --test-games 0 "
    command += "--steps-per-update 2048 --ppo-batch-size 1024 --ppo-epochs 2 --precision fp32"
    for run, where in (("alone", "--threads 2"), ("spread", f"--threads 1 --cluster {ADDRESS}")):
        ended = nodes.head.run(f"{command} --total-steps 6144 --save-dir {run} {where}", folder)
    assert "which collect and compute gradients" in ended.stderr
    ends = (arrays_in(folder / run / "checkpoints/6144") for run in ("alone", "spread"))
    np.testing.assert_equal(*ends)

    run = folder / "spread"
    learner = nodes.head.start(f"{command} --total-steps 1B --save-dir spread {where}", folder)
    wait_until(lambda: len(metrics_of(run)) > 6, learner)
    nodes.worker.pull_the_plug()
    try:
        wait_until(lambda: metrics_of(run)[-1]["cluster/nodes"] == 1, learner)
    finally:
        send(learner, signal.SIGINT)
        nodes.bring_worker_back()
    assert f"An actor on {WORKER} was lost" in finish(learner).stderr
    rows = metrics_of(run)
    assert {(row["collect/decisions"], row["train/samples"]) for row in rows} == {(2048, 4096)}


@pytest.mark.slow
def test_a_run_outlives_a_node_and_then_its_own_learner(nodes):
    folder = nodes.head.new_folder("faults")
    run = folder / "run"
    settings = {"save_dir": "run", "cluster": ADDRESS, "checkpoint_every": 400, "max_policy_lag": 1}

    def start_learner(**more):
        table = json.dumps(settings | more)
        return nodes.head.start(f"exec python train_pointing.py '{table}'", folder)

    def wait_for_nodes(count, process):
        before = len(metrics_of(run))
        wait_until(
            lambda: sum(row["cluster/nodes"] == count for row in metrics_of(run)[before:]) > 2,
            process,
        )

    learner = start_learner()
    wait_for_nodes(2, learner)
    nodes.worker.pull_the_plug()
    try:
        wait_for_nodes(1, learner)
    finally:
        nodes.bring_worker_back()
    wait_for_nodes(2, learner)
    rows = metrics_of(run)
    assert sum(row["cluster/lost"] for row in rows) == 1
    # The first rollout waits for the second, and from then on each is learnt from, one update late.
    assert [row["updates"] for row in rows] == list(range(len(rows)))
    assert {row["train/policy_lag"] for row in rows[2:]} == {1}
    assert {row["collect/decisions"] for row in rows} == {40}

    send(learner, signal.SIGKILL)
    printed, said = learner.communicate()
    assert not printed
    assert f"An actor on {WORKER} was lost" in said
    assert f"An actor has joined on {WORKER}" in said
    saved = max(int(each.name) for each in (run / "checkpoints").glob("[0-9]*"))
    killed_at = metrics_of(run)[-1]["steps"]

    learner = start_learner(actors=1)
    wait_until(lambda: metrics_of(run)[-1]["steps"] > killed_at + 80, learner)
    send(learner, signal.SIGINT)
    ended = finish(learner)
    assert f"from its checkpoint at {saved:,} steps" in ended.stderr
    assert "Traceback" not in ended.stderr
    rows = metrics_of(run)
    assert ended.result == {"steps": rows[-1]["steps"], "stopped": True}
    assert (run / "checkpoints" / str(rows[-1]["steps"])).is_dir()
    assert [row["updates"] for row in rows] == list(range(len(rows)))


@pytest.mark.parametrize(
    "edited", [ENGINE_DIGEST, pytest.param("envs/rewards.py", marks=pytest.mark.slow)]
)
def test_a_node_with_another_version_is_named_before_any_work(nodes, edited):
    folder, engine = nodes.head.new_folder(Path(edited).stem), Path(find_spec(ENGINE).origin)
    real = engine.with_name(edited) if edited == ENGINE_DIGEST else ROOT / edited
    (folder / "edited").write_bytes(real.read_bytes() + b"# The worker lacks this edit.\n")
    # Only the head sees its mounts. An editable install would hide a copy of the project.
    nodes.head.run(shlex.join(["mount", "--bind", "edited", str(real)]), folder)
    try:
        command = f"python -m training.imitate collect --to out --cluster {ADDRESS}"
        (line,) = nodes.head.run(command, folder, code=2).stderr.splitlines()
    finally:
        nodes.head.run(shlex.join(["umount", str(real)]))
    assert f"({WORKER})" in line
    assert "another version of Sparring" in line
    assert not (folder / "out").exists()


@pytest.mark.slow
def test_a_node_without_the_games_extra_is_named_before_any_work(nodes):
    folder = nodes.head.new_folder("extra")
    (folder / "engine.py").touch()  # Never imported, so it stays on the head.
    (folder / "needy.py").write_text(
        "from envs.extras import require_extra\nfrom own_game import Pointing\n"
        "def build():\n    require_extra('engine', 'royale', 'The game')\n    return Pointing()\n",
        encoding="utf-8",
    )
    command = (
        f"python -m evaluation.evaluate --env needy:build --model-path random --cluster {HEAD}"
    )
    (line,) = nodes.head.run(command, folder, code=2).stderr.splitlines()
    assert f"({WORKER})" in line
    assert f"({HEAD})" not in line
    assert "royale" in line


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "address", "cause"),
    [(BESIDE_SILENT_PORT, f"{HEAD}:7000", "within 15 s"), ("RAY_AUTH_TOKEN=wrong", HEAD, "token")],
    ids=["silent port", "wrong token"],
)
def test_a_head_that_does_not_take_the_command_is_given_up_on(nodes, before, address, cause):
    command = f"{before} python -m evaluation.evaluate --model-path random --cluster {address}"
    *rays_warnings, line = nodes.head.run(command, code=2).stderr.splitlines()
    assert cause in line
    assert all(each.startswith("[") for each in rays_warnings)


@pytest.mark.slow
def test_a_stopped_sweep_fetches_its_trials_and_ends_as_one_machines_would(nodes):
    folder = nodes.head.new_folder("stopped")
    command = "python -m training.sweep --env connect_four/Duel-v0 --architecture mlp --threads 1 "
    command += "--vary policy_lr=1e-5,1e-4,1e-3 --total-steps 240k --ppo-epochs 1 --games 50"
    sweeping = nodes.head.start(f"exec {command} --save-dir s --cluster {ADDRESS}", folder)
    scratch = nodes.worker.folder / "tmp"
    wait_until(lambda: any(scratch.glob("sparring-on-*/run/checkpoints/[0-9]*")), sweeping)
    send(sweeping, signal.SIGINT)
    assert not finish(sweeping).result["finished"]
    assert any(folder.glob("s/trials/*/checkpoints/*"))

    spread = nodes.head.run(
        f"python -m training.sweep --save-dir s --threads 1 --cluster {ADDRESS}", folder
    )
    alone = nodes.head.run(f"{command} --save-dir alone", folder)
    winners = [each.result["winner"] for each in (spread, alone)]
    assert winners[0]["rounds"] == 2
    assert winners[0]["steps"] == winners[1]["steps"]
    newest = [folder / each["run"] / "checkpoints" / str(each["steps"]) for each in winners]
    np.testing.assert_equal(*map(arrays_in, newest))


@pytest.mark.slow
def test_an_evaluation_outlives_a_node(nodes):
    folder = nodes.head.new_folder("lost")
    command = (
        "python -m evaluation.evaluate --env own_game:Pointing --model-path random --episodes 800"
    )
    playing = nodes.head.start(f"{command} --env-arg wait=0.005 --cluster {ADDRESS}", folder)
    wait_until(
        lambda: any("_call" in " ".join(each.cmdline()) for each in nodes.worker.processes()),
        playing,
    )
    nodes.worker.pull_the_plug()
    try:
        spread = finish(playing).result
    finally:
        nodes.bring_worker_back()
    alone = nodes.head.run(command, folder).result
    assert without(spread, "options") == without(alone, "options")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prize": "nan"}, "reward holds a NaN"),
        ({"crashes": True}, "died 4 times in a row"),
        ({"wait": 3600}, r"on the node 10\.0\.0\.\d, .* gave no answer for 5 s, at .*own_game\.py"),
        ({"has_bug": True}, r'own_game\.py", line \d+, in step'),
    ],
    ids=["nan", "crash", "hang", "bug"],
)
def test_a_fault_in_an_actors_env_ends_the_run_with_its_cause(nodes, options, cause):
    folder = nodes.head.new_folder(next(iter(options)))
    settings = {"save_dir": "run", "cluster": ADDRESS, "actors": 1, "env_args": options}
    command = f"python train_pointing.py '{json.dumps(settings)}'"
    assert re.search(cause, nodes.head.run(command, folder, code=1).stderr)


@pytest.mark.slow
def test_a_bug_in_a_users_env_keeps_its_traceback_from_a_node(nodes):
    command = "python -m evaluation.evaluate --env own_game:Pointing --env-arg has_bug=true "
    command += f"--model-path random --episodes 1 --cluster {ADDRESS}"
    said = nodes.head.run(command, nodes.head.new_folder("bug"), code=1).stderr
    assert re.search(r'own_game\.py", line \d+, in step', said)
    assert "ValueError: a slip of the user's" in said
