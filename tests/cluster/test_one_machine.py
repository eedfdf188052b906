"""`--cluster local`, and addresses at which there is no cluster."""

import json
import re
import shlex
import signal
from pathlib import Path

import pytest

from tests.cluster.machines import (
    ADDRESS,
    BESIDE_SILENT_PORT,
    WORKER,
    commands_in_the_manual,
    finish,
    metrics_of,
    send,
    wait_until,
)

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def machine(make_machine, request):
    """It has an address besides loopback, for a server to be caught listening on."""
    made = make_machine(f"{abs(hash(request.node.name)) % 10_000}")
    made.open_network()
    yield made
    made.pull_the_plug()


@pytest.mark.slow
def test_the_manuals_local_command_gives_the_results_of_one_process(machine):
    (words,) = (each for each in commands_in_the_manual() if "local" in each)
    command = shlex.join(words).replace("2000", "30")
    spread, alone = machine.run(command), machine.run(command.replace("--cluster local", ""))
    assert spread.result == alone.result
    assert spread.tables == alone.tables
    assert not machine.processes()


@pytest.mark.slow
def test_alphazero_searches_in_the_actors(machine):
    folder = machine.new_folder("alphazero")
    command = "python -m training.alphazero --env connect_four/Duel-v0 --cluster local --actors 2 "
    command += "--num-envs 8 --steps-per-update 64 --total-steps 192 --eval-games 2 --test-games 0"
    assert machine.run(f"{command} --save-dir run", folder).result["finished"]
    last = metrics_of(folder / "run")[-1]
    assert last["cluster/actors"] == 2 and last["train/search_kl"] > 0


def test_a_local_cluster_is_private_and_ctrl_c_saves_and_ends_it(machine):
    folder = machine.new_folder("local")
    command = "python -m training.imitate collect --env own_game:Pointing --env-arg wait=0.02 "
    command += "--agent random --games 1M --num-envs 2 --to out --verbose 2 --cluster local"
    careless = {"RAY_AUTH_MODE": "disabled", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
    collecting = machine.start(f"exec {command} 2>said", folder, careless)
    said = folder / "said"
    wait_until(
        lambda: said.exists() and re.search(r"[1-9]\d* games", said.read_text("utf-8")), collecting
    )

    sockets = machine.run("ss --no-header --listening --tcp --udp --numeric").stdout.splitlines()
    hosts = {line.split()[4].rpartition(":")[0] for line in sockets}
    assert len(sockets) > 3
    assert hosts <= {"127.0.0.1", "[::1]", "[::ffff:127.0.0.1]"}, sockets
    # This is the process that would ask the clouds, and the test's own home must not be its reason.
    (reporter,) = (p for p in machine.processes() if "dashboard.py" in " ".join(p.cmdline()))
    home = Path(reporter.environ()["HOME"])
    assert home != machine.folder / "home"
    assert (home / "ray_bootstrap_config.yaml").is_file()
    assert "--disable-frontend" in reporter.cmdline()
    (server,) = (p for p in machine.processes() if p.name() == "gcs_server")
    assert server.environ()["RAY_AUTH_MODE"] == "token"
    assert len(server.environ()["RAY_AUTH_TOKEN"]) == 64

    send(collecting, signal.SIGINT)
    result = finish(collecting).result
    assert (result["finished"], result["shards"]) == (False, 1)
    assert "Traceback" not in said.read_text(encoding="utf-8")
    assert not machine.processes()
    assert not home.exists()
    assert not list((machine.folder / "tmp").glob("sparring-*"))
    assert not machine.attempts_to_leave()


@pytest.mark.slow
def test_each_local_cluster_of_a_script_has_its_own_token_and_the_users_home(machine):
    careless = {"RAY_AUTH_MODE": "disabled"}
    ended = machine.run("python start_twice.py", machine.new_folder("twice"), careless)
    homes, tokens = zip(*ended.result["seen"], strict=True)
    assert set(homes) == {str(machine.folder / "home")}
    assert len(set(tokens)) == 2 and all(tokens)
    assert ended.result["mode"] == "disabled"
    assert len(re.findall(r'start_twice\.py", line \d+, in slip', ended.stderr)) == 2
    assert not machine.processes()
    assert not machine.attempts_to_leave()


@pytest.mark.slow
@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM"])
def test_a_signal_saves_a_run_on_a_local_cluster_and_leaves_no_process(machine, number):
    folder = machine.new_folder("local")
    settings = {"save_dir": "run", "cluster": "local", "actors": 1}
    learner = machine.start(f"exec python train_pointing.py '{json.dumps(settings)}'", folder)
    wait_until(lambda: len(metrics_of(folder / "run")) > 2, learner)
    send(learner, signal.Signals[number])
    ended = finish(learner)
    assert ended.result["stopped"]
    assert (folder / "run/checkpoints" / str(ended.result["steps"])).is_dir()
    assert "Traceback" not in ended.stderr
    assert not machine.processes()


@pytest.mark.parametrize(
    ("before", "address", "cause"),
    [
        ("", "127.0.0.1:6379", "Cannot reach a Ray cluster at 127.0.0.1:6379"),
        (BESIDE_SILENT_PORT, "127.0.0.1:7000", "no node of the cluster at"),
        ("", "auto", "no node of a Ray cluster"),
    ],
    ids=["closed", "silent", "auto"],
)
def test_an_address_without_a_cluster_is_refused_in_one_line(machine, before, address, cause):
    command = f"{before} python -m training.imitate collect --to out --cluster {address}"
    (line,) = machine.run(command, code=2).stderr.splitlines()
    assert cause in line
    assert not (machine.work / "out").exists()


def test_a_machine_with_no_network_cannot_reach_the_head_and_is_seen_to_try(make_machine):
    apart = make_machine("apart")
    command = f"python -m evaluation.evaluate --model-path random --cluster {ADDRESS}"
    (line,) = apart.run(command, code=2).stderr.splitlines()
    assert f"Cannot reach a Ray cluster at {ADDRESS}" in line
    assert apart.attempts_to_leave()


@pytest.mark.slow
def test_an_address_that_drops_every_packet_is_given_up_on(machine):
    # The switch has no cable in it, so what is sent to this neighbour ends there.
    machine.run(f"ip neighbour add {WORKER} lladdr 02:00:00:00:00:02 dev lan")
    command = f"python -m training.maskable_ppo --save-dir run --cluster {WORKER}"
    assert "Cannot reach a Ray cluster" in machine.run(command, code=2).stderr.splitlines()[-1]
    assert not (machine.work / "run").exists()
