"""The head of `--cluster local`, as a program: it prints its port, and ends when stdin closes."""

import contextlib
import logging
import sys

import psutil
import ray

if __name__ == "__main__":
    ray.init(
        "local",
        num_cpus=int(sys.argv[1]) or None,
        # Ray would ask Google's metadata address about any TPU that it found.
        resources={"TPU": 0},
        include_dashboard=False,
        log_to_driver=False,
        logging_level=logging.CRITICAL,
    )
    print(ray.get_runtime_context().gcs_address.rpartition(":")[2], flush=True)
    sys.stdin.read()
    # Ray's agents and workers would outlive `ray.shutdown` by seconds.
    for process in (started := psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(started, timeout=3)
