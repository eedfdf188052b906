"""Calls functions on a cluster's nodes. Ray places them, and repeats those whose node is lost."""

from __future__ import annotations

import _thread
import contextlib
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent import futures
from concurrent.futures import Future
from functools import partial
from typing import Any, Self

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from envs.agents.exported import describe_spaces
from envs.errors import SparringError, one_line
from envs.sources import Source, open_batch
from evaluation.cluster.archive import Archive, pack, project_version, unpacked

#: How often an interruptible job asks whether it has been interrupted.
ASK_SECONDS = 0.5
#: For a cancelled job to close its env and delete its files, before it is killed.
CANCEL_SECONDS = 1
MAX_NODES_NAMED = 8

#: An env's spaces, and the versions of the other program that has its rules, if one does.
Described = tuple[dict[str, Any], dict[str, str]]


class Lost(SparringError):
    """A job's node or process has gone."""


class Cluster:
    """`connection.open_cluster` makes one. Leaving it cancels what is unfinished."""

    def __init__(self) -> None:
        self._unfinished: dict[Future[Any], Any] = {}
        self._interrupted: Any = None

    def __enter__(self) -> Self:
        self._on_every_node(ray.remote(_version_check()), project_version())
        return self

    def __exit__(self, *error: object) -> None:
        for force in (False, True):
            for task in list(self._unfinished.values()):
                ray.cancel(task, force=force)
            futures.wait(list(self._unfinished), 0 if force else CANCEL_SECONDS)

    @property
    def nodes(self) -> list[dict[str, Any]]:
        """Those that can take work."""
        return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]

    def room(self, cpus: int = 1, gpus: int = 0) -> int:
        """How many jobs of this size the nodes hold at once."""
        sizes = [node["Resources"] for node in self.nodes]
        fits = (min(has["CPU"] // cpus, has.get("GPU", 0) if gpus else has["CPU"]) for has in sizes)
        return int(sum(fits))

    def width(self, cpus: int = 1, gpus: int = 0) -> int:
        """`room`, which must not be 0, unless there is no node yet."""
        if room := self.room(cpus, gpus):
            return room
        if self.nodes:
            raise SparringError(
                f"No node of the cluster has {cpus} CPUs{' and a GPU' * gpus} for a job. Lower "
                f"--threads or --workers{', or use --device cpu' * gpus}."
            )
        print("Waiting for a node with a CPU to join the cluster.", file=sys.stderr)
        return 1

    def check_env(self, env: Source, options: Mapping[str, Any], opponent: Any = None) -> None:
        """Names the nodes that cannot open the env as this one does, for want of an extra, say."""
        describe = partial(_describe, env, options, opponent)
        self.check(partial(_check_same, describe, describe()))

    def check(self, check: Callable[[], object]) -> None:
        """Calls `check` on every node, and names those on which it raises."""
        self._on_every_node(_try, ray.put(pack(check)))

    def submitter(
        self, function: Callable[[Any], Any], cpus: int, gpus: int, interruptible: bool
    ) -> Callable[[Any], Future[Any]]:
        """Sends `function` once, and returns what starts a job of it on one item."""
        self.width(cpus, gpus)
        if interruptible and self._interrupted is None:
            here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), False)
            self._interrupted = (
                ray.remote(_Flag).options(num_cpus=0, scheduling_strategy=here).remote()
            )
        shared, flag = ray.put(pack(function)), self._interrupted if interruptible else None
        call = _call.options(num_cpus=cpus, num_gpus=gpus)

        def submit(item: Any) -> Future[Any]:
            task = call.remote(shared, pack(item, with_modules=False), flag)
            future = task.future()
            self._unfinished[future] = task
            future.add_done_callback(self._unfinished.pop)
            return future

        return submit

    def interrupt(self) -> None:
        """Interruptible jobs get what Ctrl+C would give them. Those not yet begun return None."""
        self._interrupted.set.remote()

    def _on_every_node(self, check: Any, argument: Any) -> None:
        answers = {}
        for node in self.nodes:
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            task = check.options(num_cpus=0, scheduling_strategy=there).remote(argument)
            answers[task.future()] = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
        named: dict[str, list[str]] = {}
        for future in futures.as_completed(answers):
            # A node that is lost meanwhile will be given no work.
            with contextlib.suppress(Lost):
                if fault := result_of(future):
                    named.setdefault(fault, []).append(answers[future])
        if named:
            raise SparringError(" ".join(map(_refusal, named.values(), named)))


def result_of(future: Future[Any]) -> Any:
    """Raises an error of ours as it is, and any other with the node's traceback."""
    try:
        return future.result()
    except RayTaskError as error:
        if isinstance(error.cause, SparringError):
            raise error.cause from None
        raise
    except RayError as error:
        raise Lost(
            f"The cluster lost a job each time that it was tried ({one_line(error)}). Look for a "
            "node that is short of memory, or an env that crashes its process."
        ) from error


@contextlib.contextmanager
def naming_this_node() -> Iterator[None]:
    """For our own errors. Ray names the node in the traceback of any other."""
    try:
        yield
    except SparringError as error:
        raise SparringError(f"On the node {ray.util.get_node_ip_address()}: {error}") from error


class _Flag:
    """`ray.cancel` would throw away what an interrupted job returns, so jobs watch this."""

    value = False

    def set(self) -> None:
        self.value = True

    def get(self) -> bool:
        return self.value


@ray.remote
def _call(function: Archive, item: Archive, flag: Any) -> Any:
    if flag is not None and ray.get(flag.get.remote()):
        return None
    with (
        naming_this_node(),
        unpacked(function) as call,
        unpacked(item) as argument,
        contextlib.nullcontext() if flag is None else _interrupted_by(flag),
    ):
        return call(argument)


@contextlib.contextmanager
def _interrupted_by(flag: Any) -> Iterator[None]:
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(ASK_SECONDS):
            if ray.get(flag.get.remote()) and not ended.is_set():
                _thread.interrupt_main()
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


@ray.remote
def _try(archive: Archive) -> str | None:
    try:
        with unpacked(archive) as check:
            check()
    except SparringError as error:
        return str(error)
    except Exception as error:
        # The same call has worked on the command's machine, so the node lacks something.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{place.filename}, line {place.lineno}"
        return f"{one_line(error)} ({where}). Give it what this machine has."
    return None


def _version_check() -> Callable[[str], str | None]:
    """A nested function is sent whole, so a node that lacks Sparring can still run it."""

    def check(version: str) -> str | None:
        try:
            from evaluation.cluster.archive import check_version

            check_version(version)
        except ImportError as error:
            return f"It lacks this version of Sparring ({error}). Install it beside Ray there."
        except ValueError as error:
            return str(error)
        return None

    return check


def _describe(env: Source, options: Mapping[str, Any], opponent: Any) -> Described:
    with open_batch(env, 1, options=options, opponent=opponent) as batch:
        return describe_spaces(batch.spec), dict(batch.spec.engine)


def _check_same(describe: Callable[[], Described], expected: Described) -> None:
    (spaces, engine), (our_spaces, our_engine) = describe(), expected
    if engine != our_engine:
        raise SparringError(
            f"Its game's engine is {engine}, and this machine's is {our_engine}. Install the same "
            "one on every node."
        )
    if spaces != our_spaces:
        raise SparringError("Its env has other spaces than this machine's. Install it again there.")


def _refusal(names: Sequence[str], fault: str) -> str:
    more = f" and {len(names) - MAX_NODES_NAMED} more" if len(names) > MAX_NODES_NAMED else ""
    listed = ", ".join(sorted(names)[:MAX_NODES_NAMED]) + more
    return f"The node{'s' * (len(names) > 1)} {listed} cannot take this work. {fault}"
