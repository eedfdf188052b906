"""What `collect` and `clone` take, as keywords and as flags. This module loads no torch."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from envs.checks import MAX_THREADS
from harnesses import kinds
from harnesses.command import flag
from harnesses.kinds import count, number, optional, repeated, text
from training.networks.settings import NetworkSettings
from training.settings.schedules import Schedule, scheduled
from training.settings.schema import some_settings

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
    to: str | None = flag(
        None, optional(text("DIR")), "The folder. Unset, one for the env under demonstrations/."
    )
    agent: Any = flag(
        "heuristic", kinds.text_or_code("AGENT"), "The teacher, whose choices are stored."
    )
    decisions: int | None = flag(
        None, optional(count()), "The folder's total. With no length given, 100k."
    )
    games: int | None = flag(None, optional(count()), "The folder's total of whole games.")
    duration: float | None = flag(
        None, optional(kinds.SECONDS), "Starts no game after this long, earlier launches included."
    )
    explore: float = flag(
        0.0, number(0, 1), "The share of moves that the explorer plays in the teacher's place."
    )
    explorer: Any = flag("random", kinds.text_or_code("AGENT"), "Who plays those moves.")
    sample: bool = flag(False, kinds.SWITCH, "A model teaches by sampling, and not greedily.")
    seed: int = flag(0, count(0, 2**32 - 1), "Picks which training games are played.")
    n_envs: int | None = flag(
        None,
        optional(count(1, 2**20), "auto"),
        "Games played side by side. Lower it for a slow teacher, so that games end sooner.",
        aliases=("num_envs",),
    )
    threads: int = flag(1, count(1, MAX_THREADS), "Threads that step a native env.")


@dataclass(frozen=True)
class CloneSettings:
    demos: tuple[str, ...] = flag(
        (), repeated(text("DIR")), "A folder of demonstrations. Repeat the flag for each."
    )
    epochs: float | None = flag(
        None,
        optional(number(above=True)),
        "Passes over the demonstrations, earlier launches included. With no length given, 4.",
    )
    duration: float | None = flag(
        None, optional(kinds.SECONDS), "The total training time, earlier launches included."
    )
    batch_size: int = flag(256, count(), "Decisions in one optimiser step.")
    lr: float | Schedule = flag(
        "0:3e-4,2%:3e-3,100%:1e-5", scheduled(number()), "The learning rate, or its schedule."
    )
    weight_decay: float = flag(0.01, number(), "AdamW's decay of the weight matrices.")
    value_weight: float = flag(0.25, number(), "The value loss's weight beside the policy's.")
    held_out: float = flag(
        0.05, number(0, 0.5, above=True), "The share of the games that are never trained on."
    )
    buffer_mb: int = flag(256, count(), "Megabytes of decisions that are shuffled at a time.")
