"""Machines for Ray to run on, each in network, process and mount namespaces of its own.

None has a route out, and none can see another's files. A machine's namespaces have no names: they
and all that runs in them end with its first process, which ends with the one that made it.
"""

import contextlib
import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.docs.pages import ROOT, blocks

PAGE, USERS = "docs/clusters.md", Path(__file__).with_name("users")
UNSHARE = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
HEAD, WORKER, PORT = "10.0.0.1", "10.0.0.2", 6379
ADDRESS = f"{HEAD}:{PORT}"
PATIENCE = 600
#: So that a small machine holds several nodes, and a lost one is missed within seconds.
FRUGAL = {
    "OMP_NUM_THREADS": "1",
    "RAY_enable_worker_prestart": "0",
    # Ray's own 15 would starve its workers beside other tests.
    "RAY_worker_niceness": "0",
    "RAY_memory_monitor_refresh_ms": "0",
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "3000",
    "RAY_health_check_failure_threshold": "3",
}
#: With usage statistics off, a head still sends one report that says so, unless it has no URL.
SILENT = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": ""}
#: Runs the command that follows it, while port 7000 takes connections and never answers.
BESIDE_SILENT_PORT = (
    "python -c 'import socket, subprocess, sys; "
    """server = socket.create_server(("", 7000)); sys.exit(subprocess.call(sys.argv[1:]))'"""
)


@functools.cache
def why_no_machines():
    """None where they can be made."""
    if missing := [name for name in ("unshare", "nsenter", "ip") if not shutil.which(name)]:
        return f"Ray is only started inside namespaces, which need Linux's {missing[0]}"
    cable = ["ip", "link", "add", "name", "one", "type", "veth", "peer", "name", "two"]
    if (tried := subprocess.run([*UNSHARE, *cable], capture_output=True, text=True)).returncode:
        return f"Ray is only started inside namespaces, which need root: {tried.stderr.strip()}"
    return None


class Machine:
    """Its own disk is `folder`, beside which it sees nothing."""

    def __init__(self, folder, variables=None):
        self.folder, self.work = folder, folder / "work"
        for name in ("work", "home", "tmp"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / "home" / "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
        inherited = {name: os.environ[name] for name in ("LANG", "LC_ALL") if name in os.environ}
        self.variables = inherited | FRUGAL | (variables or {}) | SILENT
        self.variables |= {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join(
                [*filter(None, [self.variables.get("PYTHONPATH")]), str(ROOT)]
            ),
            "HOME": str(folder / "home"),
            "TMPDIR": str(folder / "tmp"),
        }
        own, all_disks = shlex.quote(str(folder)), shlex.quote(str(folder.parent))
        boot = (
            f"set -e; ip link set lo up; cd {own}; mount -t tmpfs none {all_disks}; mkdir {own}; "
            f"mount --no-canonicalize --bind . {own}; mount -t tmpfs none /dev/shm; echo up; read _"
        )
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._holder = subprocess.Popen([*UNSHARE, "bash", "-c", boot], text=True, **pipes)
        assert self._holder.stdout.readline() == "up\n", self._holder.communicate()
        (self._first,) = psutil.Process(self._holder.pid).children()
        self._namespace = _namespace_of(self._first)

    def start(self, command, cwd=None, variables=None):
        """`command` is a line of shell. The process that is returned is nsenter, its parent."""
        enter = ["nsenter", "--target", str(self._first.pid), "--net", "--mount", "--pid"]
        line = f"cd {shlex.quote(str(cwd or self.work))}\n{command}"
        return subprocess.Popen(
            [*enter, "bash", "-ec", line],
            env=self.variables | (variables or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, command, cwd=None, variables=None, code=0):
        return finish(self.start(command, cwd, variables), code)

    def new_folder(self, name):
        """One that holds the user's own modules and scripts."""
        return Path(shutil.copytree(USERS, self.work / name))

    def open_network(self):
        """Gives this machine the head's address, on a switch that outlasts any cable."""
        self.run(
            f"ip link add name lan type bridge; ip address add {HEAD}/24 dev lan; "
            "ip link set lan address 02:00:00:00:00:01 up"
        )

    def connect(self, other):
        """Plugs the worker into this machine's switch."""
        self.run(
            "ip link delete cable 2>/dev/null || true; ip link add name cable type veth peer name "
            "far; ip link set cable master lan up"
        )
        outside = ["nsenter", "--target", str(self._first.pid), "--net"]
        subprocess.run([*outside, *f"ip link set far netns {other._first.pid}".split()], check=True)
        other.run(f"ip address add {WORKER}/24 dev far; ip link set far up")

    def processes(self):
        """Those that are alive here, but for the first."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(OSError, psutil.Error):
                is_here = _namespace_of(process) == self._namespace
                if is_here and process != self._first and process.status() != "zombie":
                    found.append(process)
        return found

    def bytes_received(self):
        """Over the cable, headers included."""
        lines = Path(f"/proc/{self._first.pid}/net/dev").read_text(encoding="utf-8").splitlines()
        return next(int(line.split(":")[1].split()[0]) for line in lines if "cable:" in line)

    def attempts_to_leave(self):
        """How often anything here has tried an address to which there is no route."""
        counts = Path(f"/proc/{self._first.pid}/net")
        names, values = map(str.split, (counts / "snmp").read_text("utf-8").splitlines()[:2])
        six = (counts / "snmp6").read_text("utf-8").split() if (counts / "snmp6").exists() else []
        pairs = [*zip(names, values, strict=True), *zip(six[::2], six[1::2], strict=True)]
        return sum(int(value) for name, value in pairs if name.endswith("OutNoRoutes"))

    def pull_the_plug(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            self._first.kill()
        self._holder.communicate()


def _namespace_of(process):
    return Path(f"/proc/{process.pid}/ns/pid").readlink()


class Finished:
    def __init__(self, stdout, stderr):
        self.stdout, self.stderr = stdout, stderr

    @property
    def result(self):
        """A command's one line of JSON."""
        (line,) = self.stdout.splitlines()
        return json.loads(line)

    @property
    def tables(self):
        """What it showed, without the lines of progress that a busy machine adds."""
        return [line for line in self.stderr.splitlines() if not line.startswith("Playing: ")]


def finish(process, code=0):
    stdout, stderr = process.communicate(timeout=PATIENCE)
    assert process.returncode == code, f"exit {process.returncode}\n{stdout}\n{stderr}"
    return Finished(stdout, stderr)


def metrics_of(run):
    """The whole lines so far."""
    path = run / "metrics.jsonl"
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def send(process, number):
    """Signals a command as its terminal would: every process of its group, but not nsenter."""
    for each in psutil.Process(process.pid).children(recursive=True):
        with contextlib.suppress(OSError):
            if os.getpgid(each.pid) == process.pid:
                os.kill(each.pid, number)


def wait_until(is_so, process):
    """Fails if the process ends first."""
    deadline = time.monotonic() + PATIENCE
    while not is_so():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextlib.contextmanager
def room():
    """Yields a function that makes a machine by name. Leaving ends them all."""
    # Short, since the path of one of Ray's sockets may have only 107 bytes.
    with tempfile.TemporaryDirectory(prefix="m", dir="/tmp") as disks, contextlib.ExitStack() as on:

        def make(name, variables=None):
            machine = Machine(Path(disks, name), variables)
            on.callback(machine.pull_the_plug)
            return machine

        yield make


def commands_in_the_manual():
    """As lists of words, in order."""
    shell = [block for block in blocks(PAGE) if block.language == "sh"]
    return [words for block in shell for words in block.commands({})]


class TwoNodes:
    """A head, on which the commands are run, and a worker, both started as the manual says."""

    def __init__(self, make, cpus=(1, 1), variables=None):
        self._make, self._cpus, self._variables = make, cpus, variables
        lines = [shlex.join(words) for words in commands_in_the_manual() if words[0] == "ray"]
        make_token, start_head, self._start_worker = lines
        self.head = make("a", variables)
        self.head.open_network()
        self._boot_worker()
        self.head.run(f"{make_token}; {start_head} {_small(cpus[0])}")
        self._join()

    def bring_worker_back(self):
        self._boot_worker()
        self._join()

    def _boot_worker(self):
        self.worker = self._make("b", self._variables)
        self.head.connect(self.worker)

    def _join(self):
        homes = (machine.folder / "home" / ".ray" for machine in (self.head, self.worker))
        shutil.copytree(*homes, dirs_exist_ok=True)
        self.worker.run(f"{self._start_worker} {_small(self._cpus[1])}")


def _small(cpus):
    return f"--num-cpus {cpus} --object-store-memory 500000000"
