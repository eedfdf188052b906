"""The command that times an engine, its batch and, if asked, the trainer."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from envs.agents.bots import RANDOM, RandomBot
from envs.agents.protocol import choose_actions
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch
from envs.errors import SparringError
from envs.extras import MissingExtra
from envs.game import Benchmark
from envs.registry import DEFAULT_ENV, GAME_IDS, affordable_slots, game_of, is_native
from envs.sources import open_batch
from envs.workloads import workloads_of
from evaluation.display import print_table
from evaluation.progress import progress_bar
from evaluation.timing import ROUNDS, Work, median_rates, rate
from evaluation.values import ENV_OPTIONS
from evaluation.views_timing import ONE_GAME_ROWS, VECTOR_COLUMNS, one_game_works, vector_works
from harnesses import kinds
from harnesses.command import (
    SUCCESS,
    flag,
    parse_flags,
    print_result,
    run_command,
    shorten_warnings,
)

MIN_CALL_SECONDS = 0.02
EVERY_GAME = "all"
#: Training is timed over whole updates, so it gets this many times as long as a row.
TRAINING_SHARE = 10
#: Its rate is None for a game that stock MaskablePPO cannot train on.
STOCK = "stock_train_steps_per_s"
ONE_CORE = "one_core_train_steps_per_s"
BOUND, SHARE = "engine_bound_steps_per_s", "share_of_engine_bound"
TRAINING_ROWS = {
    "collect_steps_per_s": "Training: collection",
    "update_steps_per_s": "Training: update",
    "train_steps_per_s": "Training: both",
    ONE_CORE: "Training on one core",
    STOCK: "Training with stock MaskablePPO",
    BOUND: "Engine alone: the same training decisions",
}
HEADLINES = {
    "engine_steps_per_s": "Engine",
    "env_steps_per_s": "Env",
    "train_steps_per_s": "Training",
    STOCK: "Stock MaskablePPO",
}


def _read_sizes(text: str, name: str) -> tuple[int, ...]:
    return tuple(kinds.count().read(size, name) for size in text.split(","))


@dataclass(frozen=True)
class Flags:
    """Measures speed. Run it on an idle machine."""

    env: str = flag(
        DEFAULT_ENV,
        kinds.text("ID"),
        "One of our ids or Gymnasium's. With all, the first of each of our games.",
    )
    env_arg: Mapping[str, Any] = flag(
        {}, ENV_OPTIONS, "An option of the env. The engine's own rows take only `character`."
    )
    threads: int = flag(1, kinds.count(), "Cores for every row. Training is timed on one too.")
    num_envs: int = flag(512, kinds.count(), "The batch size of env_steps_per_s.")
    sizes: tuple[int, ...] = flag(
        (1, 64, 4096),
        kinds.Kind("N,N", _read_sizes),
        "Other batch sizes to time, on one thread and on two.",
    )
    duration: float = flag(1, kinds.SECONDS, "The time spent on each row.")
    views: bool = flag(
        False, kinds.SWITCH, "Times the Gymnasium, PettingZoo and SB3 interfaces too."
    )
    train: bool = flag(
        False, kinds.SWITCH, "Times training too, beside stock MaskablePPO and the game's trainer."
    )
    preset: str | None = flag(None, kinds.text(), "The preset for --train.")
    device: str = flag("cpu", kinds.text(), "The device for --train.")


def engine_work(workload: Callable[[int, int], int], threads: int) -> Work:
    """Runs a workload on each thread, in calls so long that their overhead does not count."""
    seeds, size = itertools.count(), 1

    def once() -> int:
        return workload(size, next(seeds))

    once()  # The first call may have tables to build.
    while size / rate(once, 0) < MIN_CALL_SECONDS:
        size *= 2

    def work() -> int:
        if threads == 1:
            return once()
        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(workload, [size] * threads, seeds))

    return work


def env_work(batch: Batch, stagger: int = 0) -> Work:
    """A step of random play from Python, with all that the batch writes, and its resets.

    The slots start spread over their first `stagger` steps, for a game that is too slow for a
    short timing to get past its openings.
    """
    batch.reset()
    streams, bot = Streams(batch.slots, 1, Purpose.AGENT), RandomBot()

    def random_actions() -> np.ndarray:
        if RANDOM in batch.agents:
            return batch.agent_actions(RANDOM)
        return choose_actions(bot, batch, batch.buffers.acting, streams)

    head_starts = (np.arange(batch.slots) + 0.5) / batch.slots * stagger
    for step in range(stagger):
        batch.step(random_actions(), head_starts > step)
        batch.reset(batch.buffers.ended)

    def work() -> int:
        moving = int(batch.buffers.acting.any(axis=1).sum()) if batch.may_wait else batch.slots
        batch.step(random_actions())
        if (ended := batch.buffers.ended).any():
            batch.reset(ended)
        return moving

    return work


def _benchmark_of(env: str) -> Benchmark:
    return game.benchmark() if (game := game_of(env)) else Benchmark()


def engine_rates(flags: Flags) -> dict[str, Any]:
    """The engine's rates and the batch's, with `batches` for other sizes and thread counts."""
    env, threads = flags.env, flags.threads
    workloads, stagger = workloads_of(env, flags.env_arg), _benchmark_of(env).stagger_steps
    slots = affordable_slots(env, flags.num_envs)
    sizes = sorted({affordable_slots(env, size) for size in (*flags.sizes, slots)})
    shapes = [(count, size) for count in sorted({1, 2, threads}) for size in sizes]
    with progress_bar(ROUNDS, label=f"Timing {env}", unit="rounds") as bar, ExitStack() as stack:
        works: dict[Any, Any] = {}
        for count, size in shapes:
            batch = stack.enter_context(open_batch(env, size, threads=count, options=flags.env_arg))
            works[count, size] = env_work(batch, stagger)
        works |= {key: engine_work(workload, threads) for key, (_, workload) in workloads.items()}
        rates = median_rates(works, flags.duration, advance=bar)
    return {
        "env": env,
        "threads": threads,
        **{key: round(rates[key]) for key in workloads},
        "env_steps_per_s": round(rates[threads, slots]),
        "batches": [
            {"threads": count, "num_envs": size, "steps_per_s": round(rates[count, size])}
            for count, size in shapes
        ],
    }


def view_rates(flags: Flags) -> dict[str, Any]:
    """One game's steps in microseconds, and the vector envs' rates at each size."""
    from training.vec_env import make_vec_env

    env, options = flags.env, flags.env_arg
    sizes = sorted({affordable_slots(env, size) for size in (*flags.sizes, flags.num_envs)})
    with progress_bar(ROUNDS, label="Timing the views", unit="rounds") as bar, ExitStack() as stack:
        works: dict[Any, Work] = dict(one_game_works(env, options, stack))
        works |= vector_works(env, options, sizes, make_vec_env, stack)
        rates = median_rates(works, flags.duration, advance=bar)
    return {
        "step_microseconds": {
            key: round(1e6 / rates[key], 2) for key in ONE_GAME_ROWS if key in rates
        },
        "vector_steps_per_s": [
            {"num_envs": size, **{key: round(rates[key, size]) for key in VECTOR_COLUMNS}}
            for size in sizes
        ],
    }


def trainer_rates(flags: Flags) -> dict[str, Any]:
    from training.speed import baseline_rates, engine_bound, seconds_to_first_update, training_rates

    given = {"env": flags.env, "env_args": flags.env_arg, "threads": flags.threads}
    given |= {"preset": flags.preset, "device": flags.device}
    seconds = flags.duration * TRAINING_SHARE
    with progress_bar(2, label=f"Timing training on {flags.env}", unit="parts") as advance:
        rates: dict[str, float] = {
            key: round(each) for key, each in training_rates(given, seconds).items()
        }
        rates["first_update_seconds"] = round(seconds_to_first_update(given), 2)
        rates |= engine_bound(given, seconds)
        advance(1)
        baseline = baseline_rates(given, seconds)
    return {STOCK: None, **rates, **({"baseline_trainer": baseline} if baseline else {})}


def measure(flags: Flags) -> dict[str, Any]:
    """One env's rates, and their ratios to those of any other engine of the game."""
    baselines = _benchmark_of(flags.env).baselines
    # Training comes first, so that the peak memory is the trainer's alone.
    trained = trainer_rates(flags) if flags.train else {}
    result = engine_rates(flags) | trained | (view_rates(flags) if flags.views else {})
    ratios = {
        ours: round(result[ours] / result[theirs], 1)
        for ours, theirs in baselines.items()
        if ours in result and result.get(theirs)
    }
    return result | ({"over_baseline": ratios} if ratios else {})


def _cell(figure: int | None) -> str:
    return "cannot run" if figure is None else f"{figure:,}"


def show(result: Mapping[str, Any]) -> None:
    labels = {key: label for key, (label, _) in workloads_of(result["env"]).items()}
    labels |= {"env_steps_per_s": "Env: random decisions from Python", **TRAINING_ROWS}
    rows = [(label, _cell(result[key])) for key, label in labels.items() if key in result]
    if result.get(STOCK):
        rows += [("Ours over stock", f"{result['train_steps_per_s'] / result[STOCK]:.1f} times")]
    if SHARE in result:
        rows += [("Ours over the engine alone, on one core", f"{result[SHARE]:.0%}")]
    if ONE_CORE in result:
        rows += [("Over one core", f"{result['train_steps_per_s'] / result[ONE_CORE]:.2f} times")]
    if "train_steps_per_s" in result:
        rows += [("To the first update", f"{result['first_update_seconds']:.1f} s")]
        rows += [("Our peak memory", f"{result['train_peak_bytes'] / 1e9:.2f} GB")]
    rows += [
        (f"{labels[key]}, over the baseline", f"{times:,.0f} times")
        for key, times in result.get("over_baseline", {}).items()
    ]
    print_table(f"{result['env']}, threads={result['threads']}", ("", "A second"), rows)
    if baseline := result.get("baseline_trainer"):
        show_baseline_trainer(baseline)

    rates = {(each["num_envs"], each["threads"]): each["steps_per_s"] for each in result["batches"]}
    sizes, counts = (sorted(set(values)) for values in zip(*rates, strict=True))
    print_table(
        "Env decisions a second",
        ("Envs", *(f"threads={count}" for count in counts)),
        ((size, *(f"{rates[size, count]:,}" for count in counts)) for size in sizes),
    )
    if "step_microseconds" in result:
        show_views(result)


def show_views(result: Mapping[str, Any]) -> None:
    steps = result["step_microseconds"]
    rows = [(label, f"{steps[key]:,.1f}") for key, label in ONE_GAME_ROWS.items() if key in steps]
    print_table("One game", ("", "Microseconds"), rows)
    print_table(
        "Decisions a second, with their share of the batch's",
        ("Envs", *VECTOR_COLUMNS.values()),
        (
            (
                each["num_envs"],
                *(f"{each[k]:,} ({each[k] / each['batch']:.0%})" for k in VECTOR_COLUMNS),
            )
            for each in result["vector_steps_per_s"]
        ),
    )


def show_baseline_trainer(baseline: Mapping[str, Any]) -> None:
    rows = [(f"{baseline['name']}, with its defaults", f"{baseline['steps_per_cpu_s']:,}", "")]
    rows += [
        (f"Ours, from {start} weights", f"{ours['steps_per_cpu_s']:,}", f"{ours['times']:.1f}")
        for start, ours in baseline["ours"].items()
    ]
    print_table("Training, in steps of game time", ("", "A CPU second", "Times"), rows)


def measure_every_game(flags: Flags) -> dict[str, Any]:
    """Each game gets a new process, so that no memory, thread or cache is left from the last."""
    if flags.env_arg or flags.preset:
        raise SparringError("--env-arg and --preset belong to one env. Name it with --env.")
    firsts: dict[str, str] = {}
    for env in GAME_IDS:
        firsts.setdefault(env.partition("/")[0], env)
    results, skipped = [], {}
    with ProcessPoolExecutor(1, initializer=shorten_warnings, max_tasks_per_child=1) as pool:
        for env in firsts.values():
            try:
                results.append(pool.submit(measure, replace(flags, env=env)).result())
                show(results[-1])
            except MissingExtra as error:
                skipped[env] = str(error)
                warnings.warn(f"{env} is left out. {error}", stacklevel=1)
    columns = {key: label for key, label in HEADLINES.items() if key in results[0]}
    print_table(
        f"Steps a second, threads={flags.threads}",
        ("", *columns.values()),
        ((result["env"], *(_cell(result[key]) for key in columns)) for result in results),
    )
    return {"envs": results, "skipped": skipped}


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.benchmark", argv)
    if not flags.train and (flags.preset or flags.device != Flags.device):
        raise SparringError("--preset and --device are for training. Add --train.")
    if flags.views and not (flags.env == EVERY_GAME or is_native(flags.env)):
        raise SparringError("--views times the views of our own envs. Name one with --env.")
    if flags.env == EVERY_GAME:
        result = measure_every_game(flags)
    else:
        result = measure(flags)
        show(result)
    print_result(result)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
