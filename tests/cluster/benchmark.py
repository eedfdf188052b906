"""Measures two Ray nodes in this machine's namespaces. It needs Linux and root.

python -m tests.cluster.benchmark scaling|strength|cost|cost_of_one_actor
"""

import contextlib
import itertools
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.cluster.machines import (
    ADDRESS,
    TwoNodes,
    finish,
    metrics_of,
    room,
    wait_until,
    why_no_machines,
)

#: Ray's own default, which the tests turn off.
AS_SHIPPED = {"RAY_memory_monitor_refresh_ms": "250"}
SLAY_STEPS, SEEDS, TEST_GAMES = 983_040, (0, 1, 2), 500
#: CPU is counted between these updates.
FIRST_UPDATE, LAST_UPDATE = 2, 29


def scaling(make):
    """The speed-up of 2, 4 and 8 actors over one."""
    head, by_lag = TwoNodes(make, (4, 4), AS_SHIPPED).head, {}
    for lag in "01":
        rates = head.run(f"python time_actors.py {ADDRESS} {lag}", head.new_folder(lag)).result
        shares = {actors: rate / int(actors) / rates["1"] for actors, rate in rates.items()}
        by_lag[f"lag_{lag}"] = {"steps_per_s": rates, "share_of_linear": shares}
    return by_lag


def strength(make):
    """How well Slay's default run plays after the same steps, with and without two actors."""
    head, runs = TwoNodes(make).head, {}
    for seed, run in itertools.product(SEEDS, ("alone", "spread")):
        finish(_start_slay(head, run, seed))
        evaluate = f"evaluation.evaluate --model-path {run}-{seed} --env-arg ascension=0"
        games = head.run(f"python -m {evaluate} --episodes {TEST_GAMES}").result
        runs[f"{run}-{seed}"] = {key: games[key] for key in ("win_rate", "ci95", "mean_floor")}
    return runs


def cost(make, actors=2):
    """The CPU a decision of those two runs. They run at once, so a busy host slows both alike."""
    nodes = TwoNodes(make, (1, 1), AS_SHIPPED)
    head = nodes.head
    learners = {run: _start_slay(head, run, 0, "1B", actors) for run in ("spread", "alone")}

    def updates(run):
        return len(metrics_of(head.work / f"{run}-0"))

    def reading(run):
        cpu = dict.fromkeys(("alone", "spread", "actors", "ray"), 0.0)
        for process in (*head.processes(), *nodes.worker.processes()):
            with contextlib.suppress(psutil.Error):
                cpu[_part_played_by(" ".join(process.cmdline()))] += sum(process.cpu_times()[:2])
        row = metrics_of(head.work / f"{run}-0")[-1]
        return cpu | {key: row[key] for key in ("steps", "seconds")} | {"in": head.bytes_received()}

    def measure(run):
        readings = []
        for update in (FIRST_UPDATE, LAST_UPDATE):
            wait_until(lambda update=update: updates(run) >= update, learners[run])
            readings.append(reading(run))
        first, last = readings
        return {key: (last[key] - first[key]) / (last["steps"] - first["steps"]) for key in last}

    with ThreadPoolExecutor() as threads:
        spread, alone = threads.map(measure, learners)
    parts = {"learner": spread["spread"], "actors": spread["actors"], "ray": spread["ray"]}
    return {
        "cpu_us_per_step": {key: 1e6 * s for key, s in (parts | {"alone": alone["alone"]}).items()},
        "extra_cpu": sum(parts.values()) / alone["alone"] - 1,
        "steps_per_s": {"alone": 1 / alone["seconds"], "spread": 1 / spread["seconds"]},
        # Only one actor's decisions can be made on the far node.
        "cable_bytes_per_step": actors * spread["in"],
    }


def cost_of_one_actor(make):
    """Its batch is as large as the one machine's, so only the cluster's own cost is left."""
    return cost(make, actors=1)


def _part_played_by(command):
    marks = {"alone-0": "alone", "spread-0": "spread", "ray::Actor": "actors"}
    return next((part for mark, part in marks.items() if mark in command), "ray")


def _start_slay(head, run, seed, steps=SLAY_STEPS, actors=2):
    command = f"python -m training.maskable_ppo --total-steps {steps} --seed {seed} --threads 1 "
    command += f"--save-dir {run}-{seed} --test-games 0 --eval-every 1B --eval-games 8"
    command += f" --cluster {ADDRESS} --actors {actors}" * (run == "spread")
    return head.start(f"exec {command}")


if __name__ == "__main__":
    measures = {each.__name__: each for each in (scaling, strength, cost, cost_of_one_actor)}
    if len(sys.argv) != 2 or sys.argv[1] not in measures or why_no_machines():
        sys.exit(why_no_machines() or __doc__)
    with room() as make_machine:
        print(json.dumps(measures[sys.argv[1]](make_machine)))
