"""One fuzzer's process: libFuzzer, through Atheris, picks the cases that `Mutator` changes.

It exits with 0 once its time is up. Any other end is a failure of the input in `CURRENT`.
"""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import resource
import signal
import sys
import time
import warnings
from pathlib import Path
from random import Random

from tests.fuzz.cases import Case
from tests.fuzz.mutation import Mutator

SAMPLES, CORPUS, CURRENT, RESULT = "samples", "corpus", "current.json", "result.json"
OUR_PACKAGES = ["envs", "evaluation", "harnesses", "training"]
MAX_INPUT_BYTES = 2 << 20
#: How often a sample takes the place of a refused input, whose changes are mostly refused too.
FRESH_SHARE = 0.8
#: On the clock, for an input that blocks and so spends no CPU time.
MAX_WAITING_SECONDS = 900


def peak_megabytes() -> int:
    """`getrusage` would count the parent too, as it was when it started this process."""
    status = Path("/proc/self/status").read_text("ascii", "replace")
    return int(status.partition("VmHWM:")[2].split()[0]) >> 10


def fuzz(module: str, folder: Path, seconds: float, most_seconds: float, most_mb: int) -> None:
    import atheris

    os.environ.pop("LD_PRELOAD", None)  # The symbolizer, which is no Python, must not inherit it.
    with atheris.instrument_imports(include=[*OUR_PACKAGES, module]):
        target = importlib.import_module(module)
    samples = [Case.from_bytes(path.read_bytes()) for path in sorted(folder.glob(f"{SAMPLES}/*"))]
    mutator = Mutator(samples, getattr(target, "BOLDNESS", 1))
    counts = {"inputs": 0, "accepted": 0, "slowest_s": 0.0}
    accepted: set[int] = set()
    current = os.open(folder / CURRENT, os.O_WRONLY | os.O_CREAT)
    # The timer counts CPU time, so a busy machine is no hang. Its signal ends even native code.
    faulthandler.register(signal.SIGPROF, chain=True)
    warnings.simplefilter("ignore")
    began, cpu_began = time.monotonic(), time.process_time()

    def mutate(data: bytes, room: int, seed: int) -> bytes:
        rng = Random(seed)
        if not data.startswith(b"{") or (hash(data) not in accepted and rng.random() < FRESH_SHARE):
            data = rng.choice(samples).to_bytes()
        case = Case.from_bytes(data)
        mutator.mutate(case, rng)
        return changed if len(changed := case.to_bytes()) <= room else data

    def run(data: bytes) -> None:
        if not data.startswith(b"{"):  # libFuzzer always tries an empty input.
            return
        os.ftruncate(current, os.pwrite(current, data, 0))
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, most_seconds)
        if target.check(Case.from_bytes(data)):
            accepted.add(hash(data))
            counts["accepted"] += 1
        signal.setitimer(signal.ITIMER_PROF, 0)
        if peak_megabytes() > most_mb:
            raise MemoryError(f"the process has grown to {peak_megabytes():,} MB")
        now = time.process_time()
        counts["inputs"] += 1
        counts["slowest_s"] = max(counts["slowest_s"], round(now - start, 2))
        if (wall := time.monotonic() - began) >= seconds:
            spent = {"wall_s": round(wall), "cpu_s": round(now - cpu_began)}
            spent["peak_mb"] = peak_megabytes()
            (folder / RESULT).write_text(json.dumps(counts | spent), encoding="utf-8")
            os._exit(0)

    flags = {
        "max_len": MAX_INPUT_BYTES,
        # This one ends an input that never returns. It does count the parent.
        "rss_limit_mb": most_mb + (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10),
        "malloc_limit_mb": most_mb,
        "timeout": MAX_WAITING_SECONDS,
        "report_slow_units": MAX_WAITING_SECONDS,
        # Each of our mutations may spoil the case, and a shorter case is no better.
        "mutate_depth": 2,
        "reduce_inputs": 0,
        "cross_over": 0,
        "exact_artifact_path": folder / CURRENT,
    }
    words = [f"-{name}={value}" for name, value in flags.items()]
    arguments = [module, *words, str(folder / CORPUS), str(folder / SAMPLES)]
    atheris.Setup(arguments, run, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    module, folder, seconds, most_seconds, most_mb = sys.argv[1:]
    fuzz(module, Path(folder), float(seconds), float(most_seconds), int(most_mb))
