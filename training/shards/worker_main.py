"""What a worker runs. It ties its life to the trainer's before it spends a second on imports."""

import contextlib
import os
import sys

from envs.adapters.worker import connect

if __name__ == "__main__":
    connection = connect()
    from training.shards.worker import Pipe, serve

    with contextlib.suppress(EOFError, ConnectionError):  # The trainer has gone.
        serve(Pipe(connection))
    sys.stdout.flush()
    os._exit(0)  # The trainer would otherwise wait while torch is taken apart.
