"""The processes that host a run's shards: which has which, and what each has been told."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evaluation.arena import Stopped
from training.ppo.interface import StopCheck
from training.shards.host import Call, Host, News, Request

#: Between looks at a process that is starting. Windows delivers Ctrl+C only between waits.
POLL_SECONDS = 0.02


class Gone(Exception):
    """A host has died with all that it held, and the others may take its shards."""


class Link(ABC):
    """The trainer's end of a `Host`. It takes one request at a time."""

    #: What the host knows.
    news: News | None = None
    #: While it is, its shards are with the first host.
    is_resting = False
    #: How long the trainer has waited for its rollouts and gradients.
    seconds = 0.0

    @abstractmethod
    def is_ready(self) -> bool:
        """It never waits."""

    @abstractmethod
    def send(self, request: Request, weights: np.ndarray | None) -> None: ...

    @abstractmethod
    def receive(self, stop: StopCheck) -> dict[int, Any]:
        """The answers by shard. Raises what a call raised, `Stopped` or `Gone`."""

    @abstractmethod
    def close(self) -> None: ...


class InProcess(Link):
    """It works while the trainer would otherwise wait. Its network is the trainer's own."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def is_ready(self) -> bool:
        return True

    def send(self, request: Request, weights: np.ndarray | None) -> None:
        self._request = request

    def receive(self, stop: StopCheck) -> dict[int, Any]:
        return self._host.answer(self._request, None, stop)

    def close(self) -> None:
        self._host.close()


class Fleet:
    """Each shard belongs to one of `links`, in turn. While that is not ready, another has it."""

    def __init__(self, links: Sequence[Link], shards: int) -> None:
        self.links, self._shards = links, range(shards)
        #: A host gets what is new to it with its next request.
        self.news = News()
        self._hosts: dict[int, Link] = {}

    def run(
        self,
        calls: Mapping[int, Call],
        stop: StopCheck,
        weights: np.ndarray | None = None,
        instead: Mapping[int, Call] | None = None,
    ) -> list[Any]:
        """Each shard's answer to its call, in order. Raises `Stopped`.

        If its host is lost, another makes the call, or the one that it has in `instead`.
        """
        answers: dict[int, Any] = {}
        order = list(calls)
        while len(answers) < len(order):
            asked: dict[Link, dict[int, Call]] = {}
            for shard in order:
                if shard not in answers:
                    link = self._hosts.get(shard) or self._place(shard, stop)
                    asked.setdefault(link, {})[shard] = calls[shard]
            for link, own in asked.items():
                link.send(Request(own, self._news_for(link)), weights)
            for link in asked:
                start = time.perf_counter()
                try:
                    answers |= link.receive(stop)
                except Gone:
                    self._hosts = {n: each for n, each in self._hosts.items() if each is not link}
                    link.news, calls = None, instead or calls
                if weights is not None:
                    link.seconds += time.perf_counter() - start
        return [answers[shard] for shard in order]

    def rebalance(self, stop: StopCheck) -> None:
        """Moves shards, with their games, to the hosts that have become ready for them."""
        away = (shard for shard, link in self._hosts.items() if link is not self._own(shard))
        moving = sorted(shard for shard in away if self._own(shard).is_ready())
        games = self.run(dict.fromkeys(moving, (Host.leave,)), stop)
        self._hosts |= {shard: self._own(shard) for shard in moving}
        arrivals = zip(moving, games, strict=True)
        self.run({shard: (Host.set_episodes, saved) for shard, saved in arrivals}, stop)

    def _own(self, shard: int) -> Link:
        link = self.links[shard % len(self.links)]
        return self.links[0] if link.is_resting else link

    def _place(self, shard: int, stop: StopCheck) -> Link:
        while not (
            ready := [link for link in self.links if not link.is_resting and link.is_ready()]
        ):
            pause(stop)
        own, loads = self._own(shard), Counter(self._hosts.values())
        self._hosts[shard] = own if own in ready else min(ready, key=loads.__getitem__)
        return self._hosts[shard]

    def _news_for(self, link: Link) -> News | None:
        news, known = self.news, link.news.snapshots if link.news else {}
        if link.news is news:
            return None
        link.news = news
        fresh = {name: each for name, each in news.snapshots.items() if each is not known.get(name)}
        return replace(news, snapshots=fresh)


def pause(stop: StopCheck) -> None:
    if stop():
        raise Stopped
    time.sleep(POLL_SECONDS)
