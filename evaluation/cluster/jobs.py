"""Calls functions on a cluster's nodes. Ray places them, and repeats those whose node is lost."""

from __future__ import annotations

import _thread
import contextlib
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent import futures
from concurrent.futures import Future
from functools import cached_property, partial
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from envs.agents.exported import describe_spaces
from envs.errors import SparringError, one_line
from envs.sources import Source, open_batch
from evaluation.cluster.archive import Archive, pack, remove_abandoned_folders, unpacked

#: How often an interruptible job asks whether it has been interrupted.
ASK_SECONDS = 0.5
#: How long a cancelled job has to close its env and delete its files, before it is killed.
CANCEL_SECONDS = 1
MAX_NODES_NAMED = 8

#: An env's spaces, and the versions of any outside engine that it runs on.
Described = tuple[dict[str, Any], dict[str, str]]


class Lost(SparringError):
    """A job's node or process has gone."""


class Cluster:
    """`connection.open_cluster` makes one."""

    def __init__(self) -> None:
        self._unfinished: dict[Future[Any], Any] = {}

    def close(self) -> None:
        """Cancels the jobs that are unfinished."""
        for force in (False, True):
            for task in list(self._unfinished.values()):
                ray.cancel(task, force=force)
            futures.wait(list(self._unfinished), 0 if force else CANCEL_SECONDS)

    def room(self, cpus: int = 1, gpus: int = 0) -> int:
        """How many jobs of this size the nodes can run at once."""
        sizes = [node["Resources"] for node in _working_nodes()]
        fits = (min(has["CPU"] // cpus, has.get("GPU", 0) if gpus else has["CPU"]) for has in sizes)
        return int(sum(fits))

    def width(self, cpus: int = 1, gpus: int = 0) -> int:
        """Like `room`, but raises if no node is large enough, and is 1 while there is no node."""
        if room := self.room(cpus, gpus):
            return room
        if _working_nodes():
            raise SparringError(
                f"No node of the cluster has {cpus} CPUs{' and a GPU' * gpus} for a job. Lower "
                f"--threads or --workers{', or use --device cpu' * gpus}."
            )
        print("Waiting for a node with a CPU to join the cluster.", file=sys.stderr)
        return 1

    def check_env(self, env: Source, options: Mapping[str, Any], opponent: Any = None) -> None:
        """Names the nodes that cannot open the env as this one does, such as without its extra."""
        describe = partial(_describe, env, options, opponent)
        self.check(partial(_check_same, describe, describe()))

    def check(self, check: Callable[[], object]) -> None:
        """Names the nodes that have another version of Sparring, or on which `check` raises."""
        pickled = ray.put(pickle.dumps(partial(_find_fault, pack(check))))
        answers = {
            as_future(_check_node.options(**_on_node(node["NodeID"])).remote(pickled)): node
            for node in _working_nodes()
        }
        by_fault: dict[str, list[str]] = {}
        for answer, node in answers.items():
            with contextlib.suppress(Lost):  # A node that has gone will be given no work.
                if fault := answer.result():
                    name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
                    by_fault.setdefault(fault, []).append(name)
        if by_fault:
            raise SparringError(" ".join(map(_refusal, by_fault.values(), by_fault)))

    def submitter(
        self, function: Callable[[Any], Any], cpus: int, gpus: int = 0, interruptible: bool = False
    ) -> Callable[[Any], Future[Any]]:
        """Sends `function` once, and returns a function that starts a job of it on one item."""
        self.width(cpus, gpus)
        shared, flag = ray.put(pack(function)), self._interrupted if interruptible else None
        call = _call.options(num_cpus=cpus, num_gpus=gpus)

        def submit(item: Any) -> Future[Any]:
            task = call.remote(shared, pack(item, with_modules=False), flag)
            self._unfinished[future := as_future(task)] = task
            future.add_done_callback(self._unfinished.pop)
            return future

        return submit

    def interrupt(self) -> None:
        """Gives each interruptible job a Ctrl+C. Those that have not begun return None."""
        self._interrupted.set.remote()

    @cached_property
    def _interrupted(self) -> Any:
        here = _on_node(ray.get_runtime_context().get_node_id())
        return ray.remote(_Flag).options(**here).remote()


def as_future(task: Any) -> Future[Any]:
    """Its `result` raises a SparringError as it is, and any other with the node's traceback."""
    future: Future[Any] = Future()

    def finish(done: Future[Any]) -> None:
        error = done.exception()
        if isinstance(error, RayTaskError):
            error = error.cause if isinstance(error.cause, SparringError) else error
        elif isinstance(error, RayError):
            error = Lost(
                f"The cluster lost a job each time that it was tried ({one_line(error)}). Look for "
                "a node that is short of memory, or an env that crashes its process."
            )
        if error is None:
            future.set_result(done.result())
        else:
            future.set_exception(error)

    task.future().add_done_callback(finish)
    return future


@contextlib.contextmanager
def naming_this_node() -> Iterator[None]:
    """Adds the node to a SparringError. Ray names it in the traceback of any other error."""
    try:
        yield
    except SparringError as error:
        raise SparringError(f"On the node {ray.util.get_node_ip_address()}: {error}") from error


def _working_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]


def _on_node(node_id: str) -> dict[str, Any]:
    """Ray's options for light work that must run on one node."""
    return {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node_id, False)}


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
def _check_node(pickled: bytes) -> str | None:
    """Ray sends this function's own code, so it runs even on a node that lacks Sparring."""
    try:
        find_fault = pickle.loads(pickled)
    except (ImportError, AttributeError) as error:
        return f"It lacks this version of Sparring ({error}). Install it beside Ray there."
    return find_fault()


def _find_fault(archive: Archive) -> str | None:
    remove_abandoned_folders()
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
