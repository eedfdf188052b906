"""The ONNX graph of a version 1 export. This module loads no torch.

`version_1` converts it in a child process, which keeps torch out of a bot's process, and lets us
stop a damaged graph that runs away. The result holds no weights, so all the checkpoints of a run
share one entry in the cache.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from platformdirs import user_cache_dir

from envs.stored import MB, Damaged

CACHE_VARIABLE = "SPARRING_CACHE_DIR"
#: Raise it when the conversion changes, so that older results are not used.
CONVERSION = 5
#: What the child may take: torch's own memory, this many copies of the weights, and CPU time.
MAX_MEMORY, WEIGHT_COPIES, MAX_SECONDS = 1536 * MB, 10, 180
POLL_SECONDS = 0.02


def converted_graph(document: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> bytes:
    """Raises Damaged for a graph that cannot be converted."""
    shapes = {name: (array.dtype.name, array.shape) for name, array in weights.items()}
    key = json.dumps([CONVERSION, document["graph"], document["spaces"], shapes]).encode()
    folder = Path(os.environ.get(CACHE_VARIABLE) or user_cache_dir("sparring"), "graphs")
    path = folder / hashlib.sha256(key).hexdigest()
    with contextlib.suppress(OSError):
        checksum, _, graph = path.read_bytes().partition(b"\n")
        if checksum == _checksum(graph):
            return graph
    graph = _convert_in_child(document, weights)
    # Writers at the same time write the same bytes, and a part of them fails the checksum.
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_checksum(graph) + b"\n" + graph)
    return graph


def _checksum(graph: bytes) -> bytes:
    return hashlib.sha256(graph).hexdigest().encode()


def _convert_in_child(document: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> bytes:
    max_memory = MAX_MEMORY + WEIGHT_COPIES * sum(array.nbytes for array in weights.values())
    with tempfile.TemporaryFile() as job:
        pickle.dump((dict(document), dict(weights)), job)
        job.seek(0)
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "envs.agents.version_1"],
            stdin=job,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        ) as child:
            try:
                graph, errors = _watch(child, max_memory)
            finally:
                child.kill()
    if child.returncode:
        lines = errors.decode(errors="replace").splitlines()
        raise Damaged(f"its graph cannot be converted: {lines[-1] if lines else 'torch crashed'}")
    return graph


def _watch(child: subprocess.Popen[bytes], max_memory: int) -> tuple[bytes, bytes]:
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=POLL_SECONDS)
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(child.pid)
            if process.memory_info().rss > max_memory or process.cpu_times().user > MAX_SECONDS:
                raise Damaged(f"it passes the limit of {max_memory // MB:,} MB or {MAX_SECONDS} s")
