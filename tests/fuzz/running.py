"""Runs a fuzzer in a process of its own, and keeps the input that ends it."""

from __future__ import annotations

import hashlib
import importlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from tests.fuzz.worker import CORPUS, CURRENT, RESULT, SAMPLES

ROOT = Path(__file__).parents[2]
#: For one input: CPU seconds, and the megabytes of the whole process.
MAX_SECONDS, MAX_MB = 30.0, 3072
LOG = "log.txt"


def fuzz(
    module: str,
    folder: Path,
    seconds: float,
    engine: Path | None = None,
    most_seconds: float = MAX_SECONDS,
    most_mb: int = MAX_MB,
) -> dict[str, Any]:
    """`module` has `samples()` and `check(case)`. `engine` is a SPARRING_FUZZ build's folder."""
    target, folder = importlib.import_module(module), folder.resolve()
    shutil.rmtree(folder / SAMPLES, ignore_errors=True)
    for name in (SAMPLES, CORPUS):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number, case in enumerate(target.samples()):
        (folder / SAMPLES / f"{number}.json").write_bytes(case.to_bytes())
    for name in (RESULT, CURRENT):
        (folder / name).unlink(missing_ok=True)
    sanitized = engine if getattr(target, "NATIVE", False) else None
    with (folder / LOG).open("wb") as log:
        arguments = [module, folder, seconds, most_seconds, most_mb]
        code = run_python("tests.fuzz.worker", arguments, sanitized, stdout=log, stderr=log)
    if code == 0:
        counts = json.loads((folder / RESULT).read_bytes())
        return {"passed": True, **counts, **_coverage(folder / LOG)}
    data = (folder / CURRENT).read_bytes() if (folder / CURRENT).exists() else b""
    kept = folder / f"failed-{hashlib.sha256(data).hexdigest()[:12]}.json"
    if data:
        kept.write_bytes(data)
    cause = f"took over {most_seconds:g} CPU seconds" if code == -signal.SIGPROF else "failed"
    return {
        "passed": False,
        "cause": cause,
        "input": str(kept) if data else None,
        "log": str(folder / LOG),
    }


def _coverage(log: Path) -> dict[str, int]:
    """The edges that libFuzzer had reached with the inputs that it started from, and at the end."""
    _, began, rest = log.read_text("utf-8", "replace").partition("INITED")
    edges = list(map(int, re.findall(r" cov: (\d+)", rest)))
    return {"edges_at_start": edges[0], "edges": edges[-1]} if began else {}


def run_python(module: str, arguments: list[Any], engine: Path | None, **streams: Any) -> int:
    paths = [*([engine.resolve()] if engine else []), ROOT]
    variables = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "OMP_NUM_THREADS": "1"}
    if engine:
        import atheris

        # ASan looks for C++'s `throw` as it starts, and libFuzzer for the hook of our mutator.
        (hook,) = Path(atheris.path()).glob("atheris/custom_mutator.*.so")
        variables |= {
            "LD_PRELOAD": f"{Path(atheris.path(), 'asan_with_fuzzer.so')} libstdc++.so.6 {hook}",
            "ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=64:malloc_context_size=2",
            "UBSAN_OPTIONS": "print_stacktrace=1",
        }
    # -P keeps the current folder, and any ordinary build in it, from coming first.
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, check=False, **streams).returncode
