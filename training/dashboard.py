"""What TensorBoard opens on: a run's main figures, in sections and under plain names.

Its first tab groups cards by the start of their tags, in alphabetical order. So each figure here
is written a second time, under a numbered section that sorts ahead of the raw tags.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from stable_baselines3.common.logger import KVWriter
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary, SummaryMetadata
from tensorboard.plugins.text.summary_v2 import text_pb
from torch.utils.tensorboard.summary import custom_scalars

from envs.wrappers import Autoplay, Opponents
from training.opponents import fixed_opponents
from training.settings.schema import Settings
from training.settings.stored import name_of, show, store
from training.trainer import Trainer

OVERVIEW, GAME, THROUGHPUT, HEALTH = "1 Overview", "2 The game", "3 Throughput", "4 PPO health"
PICTURE = f"{OVERVIEW}/a recent game"
SETTINGS = "settings"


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


def cards(trainer: Trainer) -> Iterator[Card]:
    spec, opponent = trainer.spec, _only_opponent(trainer)
    sampled, greedy = "In training games, with sampled actions.", "Greedy, on validation seeds."
    against = f" against {opponent}" if opponent else ""
    yield Card(OVERVIEW, f"win rate{against}", "game/win_rate", sampled)
    if trainer.league.is_mix:
        yield Card(OVERVIEW, "win rate against *", "win_rate_against/*", sampled)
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


def _only_opponent(trainer: Trainer) -> str | None:
    batch = trainer.batches[0]
    while isinstance(batch, Autoplay) and not isinstance(batch, Opponents):
        batch = batch.inner
    if trainer.league.is_mix or not isinstance(batch, Opponents):
        return None
    ((opponent, _),) = fixed_opponents(trainer.settings)
    return str(opponent) if isinstance(opponent, str | os.PathLike) else name_of(opponent)


class Dashboard(KVWriter):
    """Writes the layout and the settings at once, and the cards' figures at each dump."""

    def __init__(
        self,
        add_event: Callable[[Event], None],
        shown: list[Card],
        settings: Settings,
        steps: int,
    ) -> None:
        self._add_event, self._cards = add_event, shown
        #: By a figure's key: its card's tag and description, or None if it has no card.
        self._places: dict[str, tuple[str, SummaryMetadata] | None] = {}
        self._add(_layout(shown), steps)
        self._add(text_pb(SETTINGS, settings_table(settings)), steps)

    def write(self, key_values: Mapping[str, Any], key_excluded: Any, step: int = 0) -> None:
        summary = Summary()
        for key, value in key_values.items():
            if key not in self._places:
                self._places[key] = self._place(key)
            if (place := self._places[key]) and isinstance(value, int | float):
                summary.value.add(tag=place[0], metadata=place[1], simple_value=value)
        self._add(summary, step)

    def close(self) -> None:
        """The event file belongs to the logger's TensorBoard writer."""

    def _place(self, key: str) -> tuple[str, SummaryMetadata] | None:
        for card in self._cards:
            if title := card.title_of(key):
                return f"{card.section}/{title}", SummaryMetadata(summary_description=card.about)
        return None

    def _add(self, summary: Summary, step: int) -> None:
        self._add_event(Event(wall_time=time.time(), step=step, summary=summary))


def settings_table(settings: Settings) -> str:
    """Markdown, with those that differ from the general defaults first."""
    usual, used = store(Settings()), store(settings)
    rows = (
        (name, show(used[name]), "" if used[name] == usual[name] else show(usual[name]))
        for name in sorted(used, key=lambda name: used[name] == usual[name])
    )
    lines = [("Setting", "Value", "General default"), *([*map(_as_text, row)] for row in rows)]
    lines.insert(1, ["---"] * 3)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _as_text(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 .,]", lambda mark: f"&#{ord(mark[0])};", text)


def _layout(shown: list[Card]) -> Summary:
    """For the Custom Scalars tab, where all of a card's figures share one chart."""
    sections: dict[str, dict[str, Any]] = {}
    for card in shown:
        charts = sections.setdefault(card.section, {})
        charts[card.title.replace("*", "each")] = ["Multiline", [card.pattern]]
    return custom_scalars(sections)
