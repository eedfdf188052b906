"""Prints pairs of results, from one process and from the cluster, by what had to travel."""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import own_game  # noqa: F401 - it registers its id
import ray

from envs.agents.loading import pretrained_folder
from evaluation.report import evaluate
from training.imitate.collecting import collect
from training.imitate.shards import Collection, read_index

shutil.copytree(pretrained_folder("slay/Combat-v2"), "fighter")
shutil.copytree(pretrained_folder("orbit/Duel-v0"), "pilot")
Path("entry").mkdir()
Path("entry/moves.py").write_text("NONE = []\n")
Path("entry/main.py").write_text("from moves import NONE\ndef agent(obs):\n    return NONE\n")
SEARCH = f"search+budget=2+policy={Path('pilot').resolve()}"


def demonstrations(cluster):
    to = f"demonstrations-{cluster}"
    teacher = lambda observation, mask: int(observation.argmax())  # noqa: E731
    collect(env="OwnPointing-v0", agent=teacher, explore=0.3, decisions=600, to=to, cluster=cluster)
    (shard,) = Collection(to).shards()
    return {name: each.tolist() for name, each in vars(read_index(shard)).items()} | {"seconds": 0}


def match(cluster):
    report = evaluate("entry/main.py", episodes=2, opponent="pilot", cluster=cluster)
    return {key: report[key] for key in report if not key.endswith("_s")}


CASES = {
    "frozen fighter": lambda cluster: evaluate(
        "heuristic", "slay/Run-v4", 4, options={"combat": "fighter"}, cluster=cluster
    ),
    "search and mix": lambda cluster: evaluate(
        SEARCH,
        "orbit/Duel-v0",
        3,
        options={"max_decisions": 20},
        opponent="pilot:1,starter:1",
        cluster=cluster,
    ),
    "own modules": demonstrations,
}
if find_spec("kaggle_environments"):
    CASES["agent file"] = match

ray.init(sys.argv[1], log_to_driver=False)
print(json.dumps({name: [case(None), case("auto")] for name, case in CASES.items()}))
assert ray.is_initialized()
