"""The `Game` record of the games that speak JSON-Lines."""

from envs.game import Benchmark, Game
from envs.harness.batch import HarnessBatch


def _benchmark() -> Benchmark:
    from envs.harness.benchmark import WORKLOADS

    return Benchmark(WORKLOADS)


GAME = Game(
    "harness/Game-v0",
    "Any game that speaks JSON-Lines. With no command, our own 4X",
    HarnessBatch,
    code_options=("command", "cwd", "env_vars", "encoder"),
    max_slots=16,
    benchmark=_benchmark,
)
