"""Calls functions on a cluster's nodes. Ray places them, and repeats those whose node is lost."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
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
from evaluation.cluster.parcels import Archive, pack, unpacked
from evaluation.cluster.sources import project_version

#: A wait is made of short ones, between which a stop is looked for. Windows sees Ctrl+C there too.
POLL_SECONDS = 0.1
NODES_NAMED = 8

#: An env's spaces, and the versions of the other program that has its rules, if one does.
Described = tuple[dict[str, Any], dict[str, str]]


class Cluster:
    """`evaluation.cluster.open_cluster` makes one. Leaving it cancels what is unfinished."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._unfinished: dict[Future[Any], Any] = {}

    def __enter__(self) -> Self:
        self._on_every_node(ray.remote(_version_check()), project_version())
        return self

    def __exit__(self, *error: object) -> None:
        for task in list(self._unfinished.values()):
            ray.cancel(task, force=True)

    @property
    def nodes(self) -> list[dict[str, Any]]:
        """Those that can take work."""
        return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]

    def width(self, cpus: int = 1, gpus: int = 0) -> int:
        """How many jobs of this size can run at once: at least one, since nodes may yet join."""
        sizes = [node["Resources"] for node in self.nodes]
        fits = (min(has["CPU"] // cpus, has.get("GPU", 0) if gpus else has["CPU"]) for has in sizes)
        if not (count := int(sum(fits))) and sizes:
            raise SparringError(
                f"No node of the cluster has {cpus} CPUs{' and a GPU' * gpus} for a job. Lower "
                f"--threads or --workers{', or use --device cpu' * gpus}."
            )
        if not sizes:
            print("Waiting for a node with a CPU to join the cluster.", file=sys.stderr)
        return max(count, 1)

    def check_env(self, env: Source, options: Mapping[str, Any], opponent: Any = None) -> None:
        """Names the nodes that cannot open the env as this one does, for want of an extra, say."""
        look = partial(_describe, env, options, opponent)
        self.check(partial(_check_same, look, look()))

    def check(self, look: Callable[[], object]) -> None:
        """Calls `look` on every node, and names those on which it raises."""
        self._on_every_node(_look, self.share(look))

    def share(self, value: Any, whole: Iterable[str | os.PathLike[str]] = ()) -> Any:
        """Puts `value` in the object store, with what `pack` adds, for any number of jobs."""
        return ray.put(pack(value, whole))

    def submit(
        self, work: Any, *arguments: Any, cpus: int = 1, gpus: int = 0, **keywords: Any
    ) -> Future[Any]:
        """Calls the function that `share` made `work` of. `arguments` may be shared ones too."""
        task = _call.options(num_cpus=cpus, num_gpus=gpus).remote(work, *arguments, **keywords)
        future = task.future()
        self._unfinished[future] = task
        future.add_done_callback(self._unfinished.pop)
        return future

    def _on_every_node(self, look: Any, argument: Any) -> None:
        answers = {}
        for node in self.nodes:
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            task = look.options(num_cpus=0, scheduling_strategy=there).remote(argument)
            answers[task.future()] = node
        named: dict[str, list[str]] = {}
        for future in as_finished(answers):
            # A node that is lost meanwhile will be given no work.
            with contextlib.suppress(Lost):
                if fault := result_of(future):
                    node = answers[future]
                    name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
                    named.setdefault(fault, []).append(name)
        if named:
            raise SparringError(" ".join(map(_refusal, named.values(), named)))


class Lost(SparringError):
    """A job's node or process has gone."""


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


def first_finished(waiting: Collection[Future[Any]], seconds: float) -> set[Future[Any]]:
    return futures.wait(waiting, seconds, futures.FIRST_COMPLETED).done


def as_finished(jobs: Iterable[Future[Any]]) -> Iterator[Future[Any]]:
    waiting = set(jobs)
    while waiting:
        done = first_finished(waiting, POLL_SECONDS)
        waiting -= done
        yield from done


@contextlib.contextmanager
def naming_this_node() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise SparringError(f"On the node {ray.util.get_node_ip_address()}: {error}") from error


@ray.remote
def _call(*given: Any, **keywords: Any) -> Any:
    with naming_this_node(), contextlib.ExitStack() as stack:
        work, *arguments = (
            stack.enter_context(unpacked(each)) if isinstance(each, Archive) else each
            for each in given
        )
        return work(*arguments, **keywords)


@ray.remote
def _look(parcel: Archive) -> str | None:
    try:
        with unpacked(parcel) as look:
            look()
    except SparringError as error:
        return str(error)
    except Exception as error:
        return f"{one_line(error)}. Give it what this machine has."
    return None


def _version_check() -> Callable[[str], str | None]:
    """A nested function is sent whole, so a node that lacks Sparring can still run it."""

    def look(version: str) -> str | None:
        try:
            from evaluation.cluster import parcels, sources
        except ImportError as error:
            return f"It lacks this version of Sparring ({error}). Install it beside Ray there."
        try:
            parcels.check_version(version, sources.project_version())
        except ValueError as error:
            return str(error)
        return None

    return look


def _describe(env: Source, options: Mapping[str, Any], opponent: Any) -> Described:
    with open_batch(env, 1, options=options, opponent=opponent) as batch:
        return describe_spaces(batch.spec), dict(batch.spec.engine)


def _check_same(look: Callable[[], Described], expected: Described) -> None:
    (spaces, engine), (our_spaces, our_engine) = look(), expected
    if engine != our_engine:
        raise SparringError(
            f"Its game's engine is {engine}, and this machine's is {our_engine}. Install the same "
            "one on every node."
        )
    if spaces != our_spaces:
        raise SparringError("Its env has other spaces than this machine's. Install it again there.")


def _refusal(names: Sequence[str], fault: str) -> str:
    more = f" and {len(names) - NODES_NAMED} more" if len(names) > NODES_NAMED else ""
    listed = ", ".join(sorted(names)[:NODES_NAMED]) + more
    return f"The node{'s' * (len(names) > 1)} {listed} cannot take this work. {fault}"
