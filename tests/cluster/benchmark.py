"""Measures two Ray nodes in this machine's namespaces. It needs Linux and root.

python -m tests.cluster.benchmark scaling|slay|exact
"""

import json
import statistics
import sys
import time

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
#: CPU is counted between these updates, of the run's 30.
FIRST_UPDATE, LAST_UPDATE = 2, 29


def scaling(make):
    """The speed-up of 2, 4 and 8 actors over one."""
    head, by_lag = TwoNodes(make, (4, 4), AS_SHIPPED).head, {}
    for lag in "01":
        rates = head.run(f"python time_actors.py {ADDRESS} {lag}", head.new_folder(lag)).result
        shares = {actors: rate / int(actors) / rates["1"] for actors, rate in rates.items()}
        by_lag[f"lag_{lag}"] = {"steps_per_s": rates, "share_of_linear": shares}
    return by_lag


def slay(make, seeds=SEEDS):
    """Slay's default run with and without two actors: its CPU a decision, and how well it plays."""
    nodes = TwoNodes(make, (1, 1), AS_SHIPPED)
    runs = {"one_machine": [], "cluster": []}
    for seed in seeds:
        for name, own in runs.items():
            own.append(_train_slay(nodes, f"{name}-{seed}", seed, name == "cluster"))
            print(name, own[-1], file=sys.stderr)
    costs = [statistics.mean(run["cpu_us_per_step"] for run in own) for own in runs.values()]
    return runs | {"extra_cpu": costs[1] / costs[0] - 1}


def exact(make):
    """Whether large evaluations and collections are the same on a cluster."""
    nodes, same = TwoNodes(make, (2, 2)), {}
    for name, command in {
        "slay": "evaluation.evaluate --env-arg ascension=0 --compare heuristic --episodes 2000",
        "tank": "evaluation.evaluate --env tank/Duel-v0 --sample --episodes 200",
        "demonstrations": "training.imitate collect --agent heuristic --decisions 300k --to $TO",
    }.items():
        alone = nodes.head.run(f"TO=alone; python -m {command}").result
        spread = nodes.head.run(f"TO=spread; python -m {command} --cluster {ADDRESS}").result
        same[name] = all(
            alone[key] == spread[key] for key in alone.keys() - {"to", "seconds", "shards", "bytes"}
        )
    return same


def _train_slay(nodes, run, seed, on_cluster):
    head = nodes.head
    command = f"python -m training.maskable_ppo --total-steps {SLAY_STEPS} --seed {seed} "
    command += f"--save-dir {run} --threads 1 --test-games 0 --eval-every 1B --eval-games 8"

    def reading():
        # The cluster's idle processes are no cost of a run that does not use it.
        ours = [each for each in head.processes() if run in each.cmdline()]
        cpu = nodes.cpu_seconds() if on_cluster else sum(sum(p.cpu_times()[:2]) for p in ours)
        return cpu, metrics_of(head.work / run)[-1]["steps"], head.bytes_received(), time.time()

    before = nodes.cpu_seconds() * on_cluster
    learner = head.start(f"exec {command}" + f" --cluster {ADDRESS}" * on_cluster)
    readings = []
    for update in (FIRST_UPDATE, LAST_UPDATE):
        wait_until(lambda update=update: len(metrics_of(head.work / run)) >= update, learner)
        readings.append(reading())
    finish(learner)
    cpu, steps, received, seconds = (last - first for first, last in zip(*readings, strict=True))
    evaluate = f"evaluation.evaluate --model-path {run} --env-arg ascension=0"
    games = head.run(f"python -m {evaluate} --episodes {TEST_GAMES}").result
    return {
        "cpu_us_per_step": 1e6 * cpu / steps,
        "start_cpu_s": readings[0][0] - before - readings[0][1] * cpu / steps,
        "wall_s": seconds,
        # Half of the decisions are made on the learner's own node.
        "cable_bytes_per_step": 2 * received / steps,
        **{key: games[key] for key in ("win_rate", "ci95", "mean_floor")},
    }


if __name__ == "__main__":
    measures = {each.__name__: each for each in (scaling, slay, exact)}
    if len(sys.argv) != 2 or sys.argv[1] not in measures or why_no_machines():
        sys.exit(why_no_machines() or __doc__)
    with room() as make_machine:
        print(json.dumps(measures[sys.argv[1]](make_machine)))
