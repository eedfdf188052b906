"""Every setting, once. The keywords, the flags, the config file and the docs come from here."""

from __future__ import annotations

import re
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, fields, make_dataclass, replace
from typing import Any, Literal

from envs.checks import MAX_THREADS
from envs.errors import SparringError, unknown
from envs.registry import DEFAULT_ENV
from evaluation.cluster.addresses import check_address
from evaluation.values import ENV, ENV_OPTIONS
from harnesses import kinds
from harnesses.command import Flag, flag, flags_of, read_keywords
from harnesses.kinds import Kind, choice, count, number, optional, text
from training.networks.settings import GRU, LSTM, NetworkSettings
from training.settings.curriculum import CURRICULUM, Curriculum
from training.settings.schedules import Schedule, scheduled

MAX_ACTORS = 1024
AUTOTUNE_BUDGET = "2m"
PPO, ALPHAZERO = "ppo", "alphazero"
MAX_SIMULATIONS = 10_000
MAX_FRAMES = 64
MAX_SEEDS = 1000


def _read_interval(value: Any, name: str) -> int | str:
    """Steps as a number, or a duration as text."""
    if kinds.is_duration(value):
        kinds.SECONDS.read(value, name)
        return str(value).strip()
    try:
        return count().read(value, name)
    except SparringError:
        raise SparringError(
            f"{name} is {value!r}. Give steps, such as 500k or 2M, or a time, such as 90s or 10m."
        ) from None


def _read_device(value: Any, name: str) -> str:
    device = str(value).strip().lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise unknown(name, value, ("auto", "cpu", "cuda", "cuda:1", "mps"))
    return device


def _read_verbosity(value: Any, name: str) -> int:
    return int(value) if isinstance(value, bool) else int(count(0, 2).read(value, name))


def _read_callbacks(value: Any, name: str) -> tuple[Any, ...]:
    callbacks = tuple(value) if isinstance(value, list | tuple) else (value,)
    for callback in callbacks:
        if isinstance(callback, type) or not hasattr(callback, "init_callback"):
            raise SparringError(
                f"{name} holds {callback!r}. Pass instances of SB3's BaseCallback, from Python."
            )
    return callbacks


INTERVAL = Kind("N|TIME", _read_interval)
DEVICE = Kind("DEVICE", _read_device)
VERBOSITY = Kind("0|1|2", _read_verbosity)
CALLBACKS = Kind("", _read_callbacks)


@dataclass(frozen=True)
class Setting(Flag):
    #: kept: a resumed run keeps it, unless it is given anew. fixed: it cannot change.
    #: each time: it belongs to one launch on one machine, so it is not stored.
    on_resume: Literal["kept", "fixed", "each time"] = "kept"
    #: The algorithm that reads it, unless both do.
    only: str | None = None


def setting(default: Any, kind: Kind, help: str, **more: Any) -> Any:
    if "only" in more:
        help += f" Only for {more['only']}."
    return Setting(default, kind, help, **more).as_field()


def launch_setting(default: Any, kind: Kind, help: str, **more: Any) -> Any:
    return setting(default, kind, help, on_resume="each time", **more)


@dataclass(frozen=True)
class Settings:
    """The settings of a run. `training.Learner` takes each one as a keyword."""

    env: Any = setting(
        DEFAULT_ENV,
        ENV,
        "An env id, or a function that builds one, which a flag or a file names as my_game:build.",
        aliases=("build_env",),
    )
    env_args: Mapping[str, Any] = setting(
        {}, ENV_OPTIONS, "The env's options. Repeat the flag for each.", aliases=("env_arg",)
    )
    wraps: str | None = setting(
        None,
        optional(text()),
        "The id of ours that your env wraps with its spaces unchanged, whose network, presets and "
        "pretrained policy it keeps. It is found by itself, and none turns that off.",
    )
    algorithm: str = setting(
        PPO,
        choice(PPO, ALPHAZERO),
        "ppo, or alphazero, which learns from a search and has defaults of its own.",
        on_resume="fixed",
    )
    opponent: Any = setting(
        None,
        optional(kinds.text_or_code("AGENT")),
        "Who fills the other seats: an agent, self, or a mix like starter:1,self:2. Unset, random, "
        "or self for alphazero and where seats have different spaces.",
    )
    snapshot_share: float = setting(
        0.2,
        number(0, 1),
        "The share of self's games against a past snapshot. In the rest the policy has every seat.",
    )
    pool_size: int = setting(6, count(1, 256), "The most snapshots that self-play keeps.")
    snapshot_every: int | None = setting(
        None, optional(count(), "auto"), "Steps between self-play's snapshots. Unset, 20 updates."
    )
    eval_opponent: Any = setting(
        None,
        optional(kinds.text_or_code("AGENT")),
        "Whom evaluations play. Unset, the opponents other than self, or else heuristic or random. "
        "For a team, self gives the policy every seat.",
    )
    preset: str | None = setting(
        None,
        optional(text()),
        "Tuned defaults: the game's own (unset, its default), or for your env royalelearn.",
    )
    curriculum: Curriculum | None = setting(
        None, optional(CURRICULUM), "Stages of env options: a TOML file, or the game's by name."
    )
    seed: int = setting(0, count(0, 2**32 - 1), "Seeds the network, the games and the sampling.")
    seeds: int | None = launch_setting(
        None,
        optional(count(1, MAX_SEEDS)),
        "Trains this many runs, with seed and those after it, in seed-0/ and so on under save_dir.",
    )

    timestep_limit: int | None = setting(
        1_000_000,
        optional(count()),
        "The run's total decisions, earlier launches included.",
        aliases=("total_steps",),
    )
    duration: float | None = setting(
        None, optional(kinds.SECONDS), "The run's total training time, earlier launches included."
    )
    target_win_rate: float | None = setting(
        None,
        optional(number(0, 1, above=True)),
        "Saves a graduate once the 95% interval of the validation win rate clears this.",
    )
    on_graduation: str = setting(
        "stop",
        choice("stop", "continue"),
        "With continue, the graduate becomes the frozen opponent, and the next must beat it.",
    )

    save_dir: str | None = launch_setting(
        None, optional(text("DIR")), "The run's folder. Unset, one for the env under runs/."
    )
    resume: bool = launch_setting(
        True, kinds.SWITCH, "Carries on with the run in save_dir. If false, refuses such a folder."
    )
    rollback: int | None = launch_setting(
        None, optional(count()), "Goes back to the kept checkpoint with this many steps."
    )
    init_from: str | None = launch_setting(
        None,
        optional(text("PATH")),
        "A new run's first weights: a run, clone, checkpoint, export or pretrained.",
    )
    value_warmup_updates: int = setting(
        0, count(0), "The first updates, which train the critic alone while the policy holds still."
    )
    checkpoint_every: int | str = setting("1m", INTERVAL, "Steps (500k, 2M) or a time (10m).")
    n_checkpoints_to_keep: int = setting(
        8, count(), "Half are the newest, and the rest are spread over the run."
    )
    eval_every: int | None = setting(
        None,
        optional(count(), "auto"),
        "Steps between evaluations. Unset, at least ten in all, and a few percent of a long run.",
    )
    eval_games: int | None = setting(
        None,
        optional(count(), "auto"),
        "Games in an evaluation. Unset, 32 to 256 by their length, or 8 that decide nothing.",
    )
    test_games: int = setting(
        1000,
        count(0),
        "Games for each player in the command's last table. Unset, fewer if they would take long.",
    )

    device: str = launch_setting(
        "auto", DEVICE, "cpu, cuda, cuda:1, mps, or auto: a CUDA GPU where that is the faster."
    )
    vram_fraction: float | None = launch_setting(
        None,
        optional(number(0, 1, above=True), "auto"),
        "The most of a CUDA GPU's memory that torch may take. Unset, all of it.",
    )
    threads: int | None = launch_setting(
        None,
        optional(count(1, MAX_THREADS), "auto"),
        "The cores to train on. Unset, all that the batch is large enough to use.",
    )
    workers: int = launch_setting(
        0, count(0, MAX_THREADS), "Processes that step a Python env. With 0, the trainer does."
    )
    cluster: str | None = launch_setting(
        None,
        optional(Kind("ADDRESS", check_address)),
        "Spreads the work over a Ray cluster: its head's HOST:PORT, auto, or local.",
    )
    actors: int | None = launch_setting(
        None,
        optional(count(1, MAX_ACTORS), "auto"),
        "The cluster's processes that share n_envs. Unset, one for each of its CPUs.",
    )
    n_envs: int = setting(32, count(1, 2**20), "Games played side by side.", aliases=("num_envs",))
    actor_groups: int | None = setting(
        None,
        optional(count(), "auto"),
        "Groups of envs that take turns, so that stepping overlaps inference. Unset, 2 to 4 for "
        "our engines on CUDA, or else 1.",
    )
    max_policy_lag: int = setting(
        0, count(0, 1), "With 1, a rollout is collected while the one before it is optimised."
    )
    precision: str = setting(
        "auto",
        choice("auto", "fp32", "bf16"),
        "With auto, a GPU measures both and the run keeps the faster. There, fp32 uses TF32.",
    )
    compile: bool | None = setting(
        None,
        optional(kinds.SWITCH, "auto"),
        "Uses torch.compile, which takes about a minute at each start. Unset, it is not used.",
    )

    architecture: Any = setting(
        NetworkSettings.architecture,
        kinds.text_or_code("NAME"),
        "The kind of network or, from Python, your own torch module.",
        on_resume="fixed",
    )
    trunk_channels: int = setting(
        NetworkSettings.trunk_channels, count(), "The trunk's width.", on_resume="fixed"
    )
    trunk_blocks: int = setting(
        NetworkSettings.trunk_blocks, count(0), "The trunk's depth.", on_resume="fixed"
    )
    critic_hidden: int = setting(
        NetworkSettings.critic_hidden, count(), "The value head's width.", on_resume="fixed"
    )
    memory: str | None = setting(
        None,
        optional(choice(LSTM, GRU)),
        "lstm or gru: the policy remembers its episode so far.",
        on_resume="fixed",
    )
    memory_hidden: int = setting(
        NetworkSettings.memory_hidden, count(), "That memory's width.", on_resume="fixed"
    )
    memory_length: int = setting(
        64, count(), "The most decisions that a gradient flows back through, within one rollout."
    )
    frame_stack: int = setting(
        NetworkSettings.frame_stack,
        count(1, MAX_FRAMES),
        "How many of its episode's latest observations a decision sees.",
        on_resume="fixed",
    )
    normalize_observations: bool | None = setting(
        None,
        optional(kinds.SWITCH, "auto"),
        "Scales them by their running mean and deviation. Unset, only with continuous actions, "
        "memory or frames.",
        on_resume="fixed",
    )

    steps_per_update: int = setting(
        2048, count(), "Decisions collected for an update, rounded up to a multiple of n_envs."
    )
    ppo_batch_size: int = setting(256, count(), "Samples in one optimiser step.")
    ppo_minibatch_size: int | None = setting(
        None,
        optional(count(), "auto"),
        "Samples in one backward pass. Lower it to save memory. Unset, the whole batch.",
    )
    ppo_epochs: int = setting(3, count(), "Passes over each rollout.")
    policy_lr: float | Schedule = setting(
        1.5e-3, scheduled(number()), "The policy's learning rate."
    )
    critic_lr: float | Schedule = setting(
        1.5e-3, scheduled(number()), "The critic's learning rate."
    )
    ppo_ent_coef: float | Schedule = setting(
        0.01, scheduled(number()), "The entropy's weight.", only=PPO
    )
    ppo_barrier_coef: float | Schedule = setting(
        0.0,
        scheduled(number()),
        "The weight of a log barrier, which keeps every legal action in play.",
        only=PPO,
    )
    ppo_kl_coef: float | Schedule = setting(
        0.0,
        scheduled(number()),
        "In self-play, the weight of a KL pull towards the average of past weights.",
        only=PPO,
    )
    value_coef: float = setting(0.5, number(), "The value loss's weight.")
    ppo_clip_range: float = setting(
        0.2, number(above=True), "PPO's clip on the probability ratio.", only=PPO
    )
    optimizer: str = setting(
        "adam",
        choice("adam", "soap"),
        "soap allows for inputs that move together. It costs more for each optimiser step.",
        on_resume="fixed",
    )
    max_grad_norm: float = setting(0.5, number(above=True), "The clip on the gradient's norm.")
    gae_gamma: float | Schedule = setting(0.99, scheduled(number(0, 1)), "The discount for a move.")
    gae_lambda: float = setting(0.9, number(0, 1), "GAE's trade of bias for variance.")
    standardize_returns: bool = setting(
        True, kinds.SWITCH, "The critic learns returns scaled by their running mean and deviation."
    )
    stock: bool = setting(
        False,
        kinds.SWITCH,
        "Trains with sb3-contrib's unmodified MaskablePPO, for comparison.",
        on_resume="fixed",
        only=PPO,
    )
    simulations: int = setting(
        16, count(2, MAX_SIMULATIONS), "The search's budget for each decision.", only=ALPHAZERO
    )
    q_scale: float | None = setting(
        None,
        optional(number(0, 1000, above=True), "auto"),
        "How far the search's values move the policy. Unset, 0.3 if zero-sum, else the game's.",
        only=ALPHAZERO,
    )
    random_openings: float = setting(
        0.5,
        number(0, 1),
        "With several seats, the chance that a game's first move is random. It halves each move.",
        only=ALPHAZERO,
    )
    prior_temperature: float = setting(
        1.5,
        number(1, 100),
        "Flattens the policy that guides the search, so that it keeps trying other moves.",
        only=ALPHAZERO,
    )

    require_gate: str | None = launch_setting(
        None, optional(text("REPORT")), "Starts only if this throughput gate report is a pass."
    )
    viser: bool = launch_setting(
        False,
        kinds.SWITCH,
        "Shows the run's policy playing, live, on a page that only this machine can open.",
        aliases=("watch",),
    )
    log_to_wandb: bool = launch_setting(False, kinds.SWITCH, "Also logs to Weights & Biases.")
    wandb_project_name: str = setting("sparring", text(), "The project there.")
    wandb_group_name: str | None = setting(None, optional(text()), "The group there.")
    wandb_run_name: str | None = setting(
        None, optional(text()), "The run's name there. Unset, its folder's."
    )
    verbose: int = launch_setting(
        1, VERBOSITY, "0 prints warnings only, 1 adds progress, and 2 adds every update."
    )
    extensions: tuple[Any, ...] = launch_setting((), CALLBACKS, "SB3 callbacks, from Python.")


@dataclass(frozen=True)
class CommandFlags:
    """What the command takes besides the settings."""

    config: str | None = flag(None, text("FILE"), "A TOML file of settings. Flags win over it.")
    autotune: float | None = flag(
        None,
        replace(kinds.SECONDS, bare=AUTOTUNE_BUDGET),
        f"Finds this machine's fastest settings within TIME ({AUTOTUNE_BUDGET}), and saves them.",
    )
    throughput_gate: int | None = flag(
        None, replace(count(), metavar="RATE"), "Checks for this many decisions a second."
    )
    warmup_duration: float = flag(10, kinds.SECONDS, "The gate's training before it measures.")
    benchmark_duration: float = flag(60, kinds.SECONDS, "How long the gate measures.")
    max_temperature: float = flag(85, number(), "The gate's limit for a GPU, in Celsius.")
    gate_report: str | None = flag(
        None, text("FILE"), "Where the gate's report goes. Unset, gate.json in save_dir."
    )


SETTINGS: dict[str, Setting] = flags_of(Settings)
NAMES = {spelling: name for name, each in SETTINGS.items() for spelling in (name, *each.aliases)}


def some_settings(name: str, *names: str, of: type = Settings) -> Any:
    """A dataclass with only these fields of `of`, for a command that shares them with training."""
    known = {each.name: each for each in fields(of)}
    chosen = [(each, known[each].type, copy(known[each])) for each in names]
    return make_dataclass(name, chosen, frozen=True)


ConfigFlag = some_settings("ConfigFlag", "config", of=CommandFlags)


def read_settings(given: Mapping[str, Any], source: object = None) -> dict[str, Any]:
    """Checks some settings, under any of their spellings. An error names `source`."""
    return read_keywords([Settings], given, source)[0]


def markdown_table(schema: type) -> str:
    """The manual's table of settings."""
    lines = ["| Setting | Default | On resume | Meaning |", "|---|---|---|---|"]
    for name, each in flags_of(schema).items():
        names = ", ".join(f"`{spelling}`" for spelling in (name, *each.aliases))
        default = each.shown_default and f"`{each.shown_default}`"
        lines.append(f"| {names} | {default} | {each.on_resume} | {each.help} |")
    return "\n".join(lines)
