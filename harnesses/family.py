"""Ends a game's process with all that it started, even if we are killed first.

On POSIX a game leads a session of its own, and this file runs as a watchdog that ends the sessions
left when our end of its pipe closes. On Windows a job object does both.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    #: Keeps the console's Ctrl+C from the game, so that a trainer can save first.
    DETACHED: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    EXTENDED_LIMITS, KILL_ON_JOB_CLOSE, SET_QUOTA_AND_TERMINATE = 9, 0x2000, 0x0101
    #: JOBOBJECT_EXTENDED_LIMIT_INFORMATION in 32-bit words: its length, and where LimitFlags is.
    LIMIT_WORDS, LIMIT_FLAGS = (36 if ctypes.sizeof(ctypes.c_void_p) == 8 else 28), 4
    KERNEL = ctypes.WinDLL("kernel32")
    KERNEL.CreateJobObjectW.restype = KERNEL.OpenProcess.restype = wintypes.HANDLE

    class Family:
        def __init__(self, leader: int) -> None:
            self._job = wintypes.HANDLE(KERNEL.CreateJobObjectW(None, None))
            limits = (wintypes.DWORD * LIMIT_WORDS)()
            limits[LIMIT_FLAGS] = KILL_ON_JOB_CLOSE
            size = ctypes.sizeof(limits)
            KERNEL.SetInformationJobObject(self._job, EXTENDED_LIMITS, limits, size)
            process = wintypes.HANDLE(KERNEL.OpenProcess(SET_QUOTA_AND_TERMINATE, False, leader))
            KERNEL.AssignProcessToJobObject(self._job, process)
            KERNEL.CloseHandle(process)

        def end(self) -> None:
            KERNEL.CloseHandle(self._job)

else:
    DETACHED: dict[str, Any] = {"start_new_session": True}
    #: Where /proc/<pid>/stat has these, counted from after the program's name.
    PARENT, SESSION = 1, 3

    class Family:
        def __init__(self, leader: int) -> None:
            self._leader = leader
            WATCHDOG.tell(leader)

        def end(self) -> None:
            end_session(self._leader)
            WATCHDOG.tell(-self._leader)

    class Watchdog:
        """It is sent a game's pid when that starts, and the pid's negative when it has ended."""

        def __init__(self) -> None:
            self._reset()
            os.register_at_fork(after_in_child=self._reset)
            atexit.register(self._stop)

        def _reset(self) -> None:
            self._process: subprocess.Popen[bytes] | None = None
            self._sessions, self._lock = 0, threading.RLock()

        def tell(self, change: int) -> None:
            with self._lock, contextlib.suppress(OSError):
                if self._process is None and change > 0:
                    self._process = subprocess.Popen(
                        [sys.executable, "-I", "-S", __file__],
                        bufsize=0,
                        stdin=subprocess.PIPE,
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        **DETACHED,
                    )
                if self._process and self._process.stdin:
                    self._process.stdin.write(b"%d\n" % change)
                    self._sessions += 1 if change > 0 else -1
                    if not self._sessions:
                        self._stop()

        def _stop(self) -> None:
            process, self._process = self._process, None
            if process and process.stdin:
                if not self._sessions:
                    process.kill()
                process.stdin.close()
                self._sessions = 0
                # A forked copy of us may hold the pipe open too.
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(1)

    def end_session(leader: int) -> None:
        members = _members(leader)
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
        for member in members:
            with contextlib.suppress(OSError):
                os.kill(member, signal.SIGKILL)

    def _members(leader: int) -> set[int]:
        """The session and its descendants, some of which may have left the leader's group."""
        parents, members = {}, set()
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError, IndexError):
                facts = (entry / "stat").read_bytes().rpartition(b")")[2].split()
                parents[int(entry.name)] = int(facts[PARENT])
                if int(facts[SESSION]) == leader:
                    members.add(int(entry.name))
        while children := {pid for pid in parents if parents[pid] in members} - members:
            members |= children
        return members

    def _watch() -> None:
        leaders: set[int] = set()
        for change in map(int, sys.stdin):
            leaders = leaders | {change} if change > 0 else leaders - {-change}
        for leader in leaders:
            end_session(leader)

    WATCHDOG = Watchdog()

    if __name__ == "__main__":
        _watch()
