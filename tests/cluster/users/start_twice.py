"""Starts two local clusters in a process that had imported Ray, and prints what their jobs saw."""

import json
import os
import traceback

import ray  # noqa: F401 - it reads its settings now

from evaluation.parallel import open_pool


def slip(_):
    raise KeyError("a slip of the user's")


seen = []
for _ in range(2):
    with open_pool(cluster="local") as pool:
        seen.append(list(pool.map(os.getenv, ["HOME", "RAY_AUTH_TOKEN"])))
        try:
            next(pool.map(slip, [0]))
        except KeyError:
            traceback.print_exc()
print(json.dumps({"seen": seen, "mode": os.environ["RAY_AUTH_MODE"]}))
