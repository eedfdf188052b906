"""What TensorBoard opens on: a run's main figures, in sections and under plain names.

Its first tab groups cards by the start of their tags, in alphabetical order. So each figure here
is written a second time, under a numbered section that sorts ahead of the raw tags.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tensorboard.compat.proto.summary_pb2 import Summary, SummaryMetadata
from tensorboard.plugins.text.summary_v2 import text_pb
from torch.utils.tensorboard.summary import custom_scalars

from envs.options import show
from envs.spec import Spec
from training.settings.schema import Settings
from training.settings.stored import store

OVERVIEW, GAME, THROUGHPUT, HEALTH = "1 Overview", "2 The game", "3 Throughput", "4 PPO health"
PICTURE = f"{OVERVIEW}/a recent game"


class Card(NamedTuple):
    section: str
    #: Where the figure ends in `*`, there is a card for each ending, which takes the place of `*`.
    title: str
    figure: str
    about: str = ""

    def title_of(self, key: str) -> str | None:
        if not self.figure.endswith("*"):
            return self.title if key == self.figure else None
        start = self.figure.removesuffix("*")
        return self.title.replace("*", key[len(start) :]) if key.startswith(start) else None

    @property
    def pattern(self) -> str:
        return re.escape(self.figure).replace(r"\*", ".*") + "$"


def _cards(spec: Spec, has_opponent: bool) -> Iterator[Card]:
    sampled, greedy = "In training games, with sampled actions.", "Greedy, on validation seeds."
    if has_opponent:
        yield Card(OVERVIEW, "win rate against *", "win_rate_against/*", sampled)
        yield Card(OVERVIEW, "validation win rate against *", "eval/win_rate_against/*", greedy)
    else:
        yield Card(OVERVIEW, "win rate", "game/win_rate", sampled)
        yield Card(OVERVIEW, "validation win rate", "eval/win_rate", greedy)
    yield Card(OVERVIEW, "validation score", "eval/score", f"{greedy} It picks the best model.")
    for stat in spec.stats:
        if stat not in spec.labels:
            yield Card(GAME, stat.replace("_", " "), f"game/{stat}", "The mean, as games end.")
    yield Card(GAME, "episode return", "episode/return")
    yield Card(GAME, "episode length", "episode/length")
    yield Card(THROUGHPUT, "steps a second", "steps_per_s", "Of all the time that training takes.")
    yield Card(THROUGHPUT, "seconds collecting", "collect/seconds", "For each update.")
    yield Card(THROUGHPUT, "seconds in the envs", "collect/env_seconds", "Part of collecting.")
    yield Card(THROUGHPUT, "seconds optimising", "train/seconds", "For each update.")
    yield Card(THROUGHPUT, "memory in use: *", "memory/*")
    for title, figure, about in (
        ("entropy", "entropy", "If it collapses early, raise ppo_ent_coef."),
        ("approximate KL", "approx_kl", "If it stays above about 0.03, lower policy_lr."),
        ("clip fraction", "clip_fraction", "If it stays above about 0.3, lower policy_lr."),
        ("explained variance", "explained_variance", "It nears 1 as the critic learns."),
        ("value loss", "value_loss", ""),
        ("gradient norm", "grad_norm", "Before clipping."),
        ("learning rate", "policy_lr", ""),
    ):
        yield Card(HEALTH, title, f"train/{figure}", about)


class Dashboard:
    def __init__(self, spec: Spec, has_opponent: bool) -> None:
        self._cards = list(_cards(spec, has_opponent))
        #: By a figure's key: its card's tag and description, or None if it has no card.
        self._places: dict[str, tuple[str, SummaryMetadata] | None] = {}

    def layout(self) -> Summary:
        """For the Custom Scalars tab, where all of a card's figures share one chart."""
        sections: dict[str, dict[str, Any]] = {}
        for card in self._cards:
            charts = sections.setdefault(card.section, {})
            charts[card.title.replace("*", "each")] = ["Multiline", [card.pattern]]
        return custom_scalars(sections)

    def scalars(self, row: Mapping[str, float]) -> Summary:
        """Each figure under its own key, and again under its card's tag."""
        summary = Summary()
        for key, value in row.items():
            summary.value.add(tag=key, simple_value=value)
            if key not in self._places:
                self._places[key] = self._place(key)
            if place := self._places[key]:
                summary.value.add(tag=place[0], metadata=place[1], simple_value=value)
        return summary

    def _place(self, key: str) -> tuple[str, SummaryMetadata] | None:
        for card in self._cards:
            if title := card.title_of(key):
                return f"{card.section}/{title}", SummaryMetadata(summary_description=card.about)
        return None


def settings_text(used: Mapping[str, Any]) -> Summary:
    """A table, with those that differ from the general defaults first."""
    usual = store(Settings())
    rows = (
        (name, show(used[name]), "" if used[name] == usual[name] else show(usual[name]))
        for name in sorted(used, key=lambda name: used[name] == usual[name])
    )
    lines = [("Setting", "Value", "General default"), *([*map(_as_text, row)] for row in rows)]
    lines.insert(1, ["---"] * 3)
    return text_pb("settings", "\n".join(f"| {' | '.join(line)} |" for line in lines))


def _as_text(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 .,]", lambda mark: f"&#{ord(mark[0])};", text)
