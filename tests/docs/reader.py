"""Follows a page as a reader would: in order, in a folder of its own.

Each command gets a process, and the page's Python shares one. They are forked from a process that
has imported torch, which would otherwise take most of the time.
"""

import multiprocessing
import os
import runpy
import socket
import sys
import traceback
from contextlib import contextmanager

from tests.docs import scaling
from tests.docs.pages import ROOT

CONTEXT = multiprocessing.get_context("forkserver")
SLOW_TO_IMPORT = ["torch._dynamo", "torch.onnx", "onnxscript", "matplotlib.figure"]
CONTEXT.set_forkserver_preload(["training.loop", "training.export.exporter", *SLOW_TO_IMPORT])
#: What a page may name by its path in a clone.
CLONE_FOLDERS = ("envs", "evaluation", "examples", "harnesses")
LAST_OUTPUT = 3000


class Reader:
    def __init__(self, home, python37):
        """`python37` is a function that gives the path of one, or skips the test."""
        self.python37 = python37
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.home, self.folder = home, home / "work"
        self.folder.mkdir()
        for name in CLONE_FOLDERS:
            (self.folder / name).symlink_to(ROOT / name)
        self._started, self._session = [], None

    def start(self, words):
        """Starts `python -m WORDS`, and returns a function that waits for it to succeed."""
        process, log = self._fork(_command, self._adapted(scaling.small_command(words)))

        def finish():
            process.join()
            assert process.exitcode == 0, f"python -m {' '.join(words)}\n{_tail(log)}"

        return finish

    def execute(self, block):
        if self._session is None:
            ours, theirs = CONTEXT.Pipe()
            self._session = ours, self._fork(_session, theirs)[1]
            theirs.close()
        connection, log = self._session
        connection.send(block)
        assert connection.recv(), f"{block}\n{_tail(log)}"

    def close(self):
        if self._session:
            self._session[0].close()
        for process in self._started:
            process.join(timeout=1)
            process.kill()

    def _adapted(self, words):
        """For this machine, where the usual port may be another's, and Python 3.7 lie anywhere."""
        ports = {
            "evaluation.tank_server": ["--port", str(self._port)],
            "training.tank_bot": ["--server-url", f"ws://127.0.0.1:{self._port}"],
        }
        words = [self.python37() if word.endswith("python3.7") else word for word in words]
        return words if "--write-bot-dir" in words else [*words, *ports.get(words[0], ())]

    def _fork(self, job, argument):
        log = self.home / f"{len(self._started)}.log"
        process = CONTEXT.Process(target=_as_reader, args=(job, argument, self.home, log))
        process.start()
        self._started.append(process)
        return process, log


def _tail(log):
    return log.read_text(encoding="utf-8")[-LAST_OUTPUT:]


@contextmanager
def _writing_to(log):
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
        yield


def _as_reader(job, argument, home, log):
    for name in [name for name in os.environ if name.startswith(("XDG_", "BOT_"))]:
        del os.environ[name]
    os.environ |= {
        "HOME": str(home),
        "MPLBACKEND": "agg",
        "PATH": os.pathsep.join([os.fspath(sys.prefix) + "/bin", os.environ["PATH"]]),
        "PYTHONPATH": str(ROOT),
        "SPARRING_TRACEBACK": "1",
    }
    os.chdir(home / "work")
    sys.path.append(str(home / "work"))
    scaling.shrink_every_run()
    with _writing_to(log):
        job(argument)


def _command(words):
    sys.argv = words
    runpy.run_module(words[0], run_name="__main__", alter_sys=True)


def _session(connection):
    names = {"__name__": "__main__"}
    while True:
        try:
            block = connection.recv()
        except EOFError:
            return
        try:
            exec(compile(scaling.small_snippet(block.text), str(block), "exec"), names)
            connection.send(True)
        except Exception:
            traceback.print_exc()
            connection.send(False)
