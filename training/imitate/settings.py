"""What `collect` and `clone` take, as keywords and as flags. This module loads no torch."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from envs.checks import MAX_THREADS
from training.networks.settings import NetworkSettings
from training.settings import kinds
from training.settings.commands import some_settings
from training.settings.kinds import count, number, optional, repeated, text
from training.settings.schedules import Schedule, scheduled
from training.settings.schema import setting

CollectShares = some_settings(
    "CollectShares", "env", "env_args", "opponent", "workers", "cluster", "verbose"
)
CloneShares = some_settings(
    "CloneShares",
    *("env", "env_args", "preset", "seed", "save_dir", "init_from"),
    *(each.name for each in fields(NetworkSettings)),
    *("gae_gamma", "standardize_returns", "max_grad_norm"),
    *("device", "threads", "precision", "compile", "verbose"),
)


@dataclass(frozen=True)
class CollectSettings:
    to: str | None = setting(
        None, optional(text("DIR")), "The folder. Unset, one for the env under demonstrations/."
    )
    agent: Any = setting(
        "heuristic", kinds.text_or_code("AGENT"), "The teacher, whose choices are stored."
    )
    decisions: int | None = setting(
        None, optional(count()), "The folder's total. With no length given, 100k."
    )
    games: int | None = setting(None, optional(count()), "The folder's total of whole games.")
    duration: float | None = setting(
        None, optional(kinds.SECONDS), "Starts no game after this long, earlier launches included."
    )
    explore: float = setting(
        0.0, number(0, 1), "The share of moves that the explorer plays in the teacher's place."
    )
    explorer: Any = setting("random", kinds.text_or_code("AGENT"), "Who plays those moves.")
    sample: bool = setting(False, kinds.SWITCH, "A model teaches by sampling, and not greedily.")
    seed: int = setting(0, count(0, 2**32 - 1), "Picks which training games are played.")
    n_envs: int | None = setting(
        None,
        optional(count(1, 2**20), "auto"),
        "Games played side by side. Lower it for a slow teacher, so that games end sooner.",
        aliases=("num_envs",),
    )
    threads: int = setting(1, count(1, MAX_THREADS), "Threads that step a native env.")


@dataclass(frozen=True)
class CloneSettings:
    demos: tuple[str, ...] = setting(
        (), repeated(text("DIR")), "A folder of demonstrations. Repeat the flag for each."
    )
    epochs: float | None = setting(
        None,
        optional(number(above=True)),
        "Passes over the demonstrations, earlier launches included. With no length given, 4.",
    )
    duration: float | None = setting(
        None, optional(kinds.SECONDS), "The total training time, earlier launches included."
    )
    batch_size: int = setting(256, count(), "Decisions in one optimiser step.")
    lr: float | Schedule = setting(
        "0:3e-4,2%:3e-3,100%:1e-5", scheduled(number()), "The learning rate, or its schedule."
    )
    weight_decay: float = setting(0.01, number(), "AdamW's decay of the weight matrices.")
    value_weight: float = setting(0.25, number(), "The value loss's weight beside the policy's.")
    held_out: float = setting(
        0.05, number(0, 0.5, above=True), "The share of the games that are never trained on."
    )
    buffer_mb: int = setting(256, count(), "Megabytes of decisions that are shuffled at a time.")
