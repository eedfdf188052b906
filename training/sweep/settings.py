"""What a sweep takes, as keywords, flags and keys of its file. This module loads no torch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from training.settings import kinds
from training.settings.commands import some_settings
from training.settings.kinds import count, number, optional, repeated, text
from training.settings.schema import SETTINGS, setting

#: What a sweep decides for each trial's run, or what would end one early.
NOT_SHARED = (
    *("timestep_limit", "duration", "save_dir", "resume", "rollback", "test_games"),
    *("target_win_rate", "on_graduation", "require_gate", "extensions", "wandb_run_name"),
    *("cluster", "actors"),
)
SweepShares = some_settings("SweepShares", *(name for name in SETTINGS if name not in NOT_SHARED))


@dataclass(frozen=True)
class SweepSettings:
    vary: Mapping[str, Any] = setting(
        {},
        kinds.OPTIONS,
        "A setting and its values, as trunk_channels=256,512,768. Repeat the flag for each.",
    )
    duration: float | None = setting(
        None, optional(kinds.SECONDS), "The whole sweep's time, earlier launches included."
    )
    total_steps: int | None = setting(
        None, optional(count()), "In place of a time: the steps that all the trials share."
    )
    save_dir: str | None = setting(
        None, optional(text("DIR")), "The sweep's folder. Unset, one for the env under sweeps/."
    )
    trials: int | None = setting(
        None, optional(count(2)), "Tries only this many of the combinations, drawn by the seed."
    )
    keep: float = setting(0.5, number(0, 0.9, above=True), "The share that survives a round.")
    games: int = setting(500, count(2), "Validation games that judge a trial in each round.")
    demos: tuple[str, ...] = setting(
        (), repeated(text("DIR")), "Clones each trial from these demonstrations first."
    )
    clone_args: Mapping[str, Any] = setting(
        {}, kinds.OPTIONS, "A setting of those clones, as epochs=2.", aliases=("clone_arg",)
    )
    cluster: str | None = setting(None, SETTINGS["cluster"].kind, SETTINGS["cluster"].help)
    clone_share: float = setting(
        0.25, number(0, 0.9, above=True), "The most of the duration that cloning may take."
    )
