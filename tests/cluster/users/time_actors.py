"""Prints the decisions a second of 1, 2, 4 and 8 actors, on an env whose step waits 5 ms.

Its arguments are the cluster's address and `max_policy_lag`.
"""

import json
import sys
from pathlib import Path

from own_game import Pointing

from training import Learner

UPDATE = 2048
SETTINGS = {"cluster": sys.argv[1], "env_args": {"wait": 0.005}, "max_policy_lag": int(sys.argv[2])}
SETTINGS |= {"steps_per_update": UPDATE, "eval_every": "1B", "eval_games": 8, "threads": 1}

rates = {}
for actors in (1, 2, 4, 8):
    run = f"actors-{actors}"
    Learner(Pointing, save_dir=run, actors=actors, **SETTINGS).learn(UPDATE * (2 + actors))
    lines = Path(run, "metrics.jsonl").read_text(encoding="utf-8").splitlines()
    # The first update is followed by the first checkpoint, which the second one's time holds.
    _, first, *_, last = (row for row in map(json.loads, lines) if row["cluster/actors"] == actors)
    rates[actors] = (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])
print(json.dumps(rates))
