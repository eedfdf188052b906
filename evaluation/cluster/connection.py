"""Makes this process a Ray driver for a while: of a running cluster, or of one that it starts."""

from __future__ import annotations

import contextlib
import logging
import os
import secrets
import signal
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from envs.errors import SparringError, one_line
from evaluation.cluster.addresses import AUTO, host_and_port
from evaluation.cluster.parcels import HOME_VARIABLE, HOMES

#: For the head to take a connection, and then for Ray to join it. Ray alone tries for minutes.
REACH_SECONDS, JOIN_SECONDS = 8, 15
EXIT_SECONDS = 3
#: A command's stdout is its one JSON line, and its errors are its own to word.
QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}
#: Where this file is missing, Ray's head asks the clouds' metadata addresses which one it is on.
BOOTSTRAP_CONFIG = "ray_bootstrap_config.yaml"
#: Off, as it is on macOS and Windows, Ray listens on loopback and looks for no other address.
CLUSTERS_VARIABLE = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
START_ONE = "Start one with `ray start --head`, or use --cluster local."


@contextlib.contextmanager
def joined(address: str) -> Iterator[None]:
    """A script that has called `ray.init` itself keeps its connection, and gives `auto`."""
    if address != AUTO:
        _reach(address)
    import ray

    if ray.is_initialized():
        if address not in (AUTO, ray.get_runtime_context().gcs_address):
            raise _already_connected()
        yield
        return
    if not any(each.info["name"] in ("raylet", "raylet.exe") for each in _processes()):
        raise SparringError(
            f"This machine is no node of a Ray cluster. {START_ONE}"
            if address == AUTO
            else f"This machine is no node of the cluster at {address}. Run the command on one "
            f"that is, or join with `ray start --address {address}`."
        )
    with _rays_notices_on_stderr():
        with _keeping_signal_handlers():
            _join(address, lambda: ray.init(address, **QUIET))
        try:
            yield
        finally:
            ray.shutdown()


@contextlib.contextmanager
def started_locally(least_cpus: int) -> Iterator[None]:
    """A cluster of this machine that listens on loopback and contacts nothing."""
    import ray
    from ray._private import ray_constants, services, utils
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    if ray.is_initialized():
        raise _already_connected()
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="sparring-ray-"))
        Path(home, BOOTSTRAP_CONFIG).write_text("{}\n", encoding="utf-8")
        stack.enter_context(_replacing(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.enter_context(_rays_notices_on_stderr())
        if os.name == "posix":
            # A signal to the command's whole group would end Ray, and with it the run, unsaved.
            apart = partial(services.ConsolePopen, process_group=0)
            stack.enter_context(_replacing(services, "ConsolePopen", apart))
        private = dict.fromkeys(HOMES, home) | {HOME_VARIABLE: str(Path.home())}
        private |= {CLUSTERS_VARIABLE: "0", "RAY_USAGE_STATS_ENABLED": "0"}
        # Others on this machine can reach loopback. Ray remembers the last token that it read.
        private |= {"RAY_AUTH_TOKEN": secrets.token_hex()}
        forget_token = AuthenticationTokenLoader.instance().reset_cache
        forget_token()
        stack.callback(forget_token)
        started: list[psutil.Process] = []
        stack.callback(_shut_down, started)
        earlier = psutil.Process().children()
        # Ray's processes die with the thread that starts them, so it has to be this one.
        try:
            with _environment(private), _keeping_signal_handlers():
                ray.init(
                    "local",
                    num_cpus=max(int(utils.get_num_cpus()), least_cpus),
                    # Ray would ask Google's metadata address about any TPU that it found.
                    resources={"TPU": 0},
                    include_dashboard=False,
                    **QUIET,
                )
        except Exception as error:
            raise SparringError(
                f"Ray could not start on this machine ({one_line(error)}). Leave out --cluster."
            ) from error
        finally:
            started += [each for each in psutil.Process().children() if each not in earlier]
        yield


def _processes() -> Iterator[psutil.Process]:
    return psutil.process_iter(["name"])


def _already_connected() -> SparringError:
    return SparringError(
        f'This process is already connected to another Ray cluster. Pass cluster="{AUTO}" to use '
        "that one, or call ray.shutdown() first."
    )


def _reach(address: str) -> None:
    def connect() -> None:
        socket.create_connection(host_and_port(address), REACH_SECONDS).close()

    try:
        _within(REACH_SECONDS, connect)
    except (OSError, UnicodeError) as error:
        raise SparringError(
            f"Cannot reach a Ray cluster at {address} ({one_line(error)}). Check the address and "
            f"any firewall. {START_ONE}"
        ) from None


def _join(address: str, connect: Callable[[], object]) -> None:
    try:
        _within(JOIN_SECONDS, connect)
    except TimeoutError:
        raise SparringError(
            f"No Ray cluster at {address} took this process within {JOIN_SECONDS} s. Check that "
            "the port is the head's, and that this machine is a node of it and has its token."
        ) from None
    except Exception as error:
        raise SparringError(
            f"Cannot join the Ray cluster at {address} ({one_line(error)}). It needs the same Ray, "
            "the same Python, and the cluster's token in ~/.ray/auth_token."
        ) from error


def _within(seconds: float, call: Callable[[], object]) -> None:
    """Raises TimeoutError, and leaves the call to a thread that does not hold up the exit."""
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="connect", daemon=True).start()
    outcome.result(seconds)


def _shut_down(started: list[psutil.Process]) -> None:
    """Ray's agents and workers would outlive its shutdown by seconds."""
    import ray

    everyone = list(started)
    for process in started:
        with contextlib.suppress(psutil.Error):
            everyone += process.children(recursive=True)
    try:
        ray.shutdown()
    finally:
        for process in everyone:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(everyone, EXIT_SECONDS)


def _rays_notices_on_stderr() -> contextlib.AbstractContextManager[None]:
    """Ray tells of a lost node on stdout, whatever `log_to_driver` says."""
    from ray._private import worker

    show = worker.print_to_stdstream

    def on_stderr(data: dict[str, Any], ignore_prefix: bool) -> None:
        show(data | {"is_err": True}, ignore_prefix)

    return _replacing(worker, "print_to_stdstream", on_stderr)


@contextlib.contextmanager
def _replacing(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextlib.contextmanager
def _keeping_signal_handlers() -> Iterator[None]:
    """Ray takes SIGTERM for itself, and a run saves on it."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
