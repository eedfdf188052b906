"""The training process: a `Start` and then jobs on stdin, and their results on stdout."""

from __future__ import annotations

import contextlib
import os
import queue
import sys
import threading

from training.rounds.process import Job, Start, receive_all, send


def main() -> None:
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not reach the pipe.
    # On Windows, a thread that waits on stdin itself stalls the loading of torch's DLLs.
    requests = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    starts: queue.SimpleQueue[Start] = queue.SimpleQueue()
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()

    def receive(message: Start | Job | None) -> None:
        if message is None:
            os._exit(0)  # At once, even while torch is still loading.
        if isinstance(message, Start):
            starts.put(message)
        else:
            jobs.put(message)

    threading.Thread(target=receive_all, args=(requests, receive), daemon=True).start()
    from training.rounds.passes import serve

    with contextlib.suppress(BrokenPipeError):
        serve(starts.get(), jobs, lambda result: send(results, result))
    os._exit(0)


if __name__ == "__main__":
    main()
