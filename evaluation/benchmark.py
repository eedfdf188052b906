"""The command that times an engine, its batch and, if asked, the trainer."""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Annotated, Any

from tyro.conf import arg

from envs.errors import SparringError, whole_number
from envs.extras import MissingExtra
from envs.registry import DEFAULT_ENV, GAME_IDS, affordable_slots, find_entry, optional_module
from envs.sources import open_batch
from envs.workloads import workloads_of
from evaluation.command import (
    SUCCESS,
    parse_flags,
    print_result,
    print_table,
    run_command,
    shorten_warnings,
)
from evaluation.values import parse_count, parse_duration, parse_env_args

EVERY_GAME = "all"
#: Training is timed over whole updates, so it gets this many times as long as a row.
TRAINING_SHARE = 10
#: None in the result for a game that stock cannot train on.
STOCK = "stock_train_steps_per_s"
TRAINING_ROWS = {
    "collect_steps_per_s": "Training: collection",
    "update_steps_per_s": "Training: update",
    "train_steps_per_s": "Training: both",
    STOCK: "Training with stock MaskablePPO",
}
HEADLINES = {
    "engine_steps_per_s": "Engine",
    "env_steps_per_s": "Env",
    "train_steps_per_s": "Training",
    STOCK: "Stock MaskablePPO",
}


@dataclass(frozen=True)
class Flags:
    """Measures speed. Run it on an idle machine."""

    env: Annotated[str, arg(metavar="ID")] = DEFAULT_ENV
    """The env to time. With all, the first of each game, and then a table of them."""
    env_arg: Annotated[tuple[str, ...], arg(metavar="KEY=VALUE")] = ()
    """An option of the env. The engine's own rows ignore it."""
    threads: int = 1
    """Threads for every row."""
    num_envs: Annotated[str, arg(metavar="COUNT")] = "512"
    """The batch size of env_steps_per_s."""
    sizes: Annotated[str, arg(metavar="COUNTS")] = "1,64,4096"
    """Other batch sizes to time, on one thread and on two."""
    duration: Annotated[str, arg(metavar="TIME")] = "1s"
    """The time spent on each row."""
    train: bool = False
    """Time training too, beside stock MaskablePPO and any trainer of the game's own."""
    preset: Annotated[str | None, arg(metavar="NAME")] = None
    """The preset for --train."""
    device: Annotated[str, arg(metavar="NAME")] = "cpu"
    """The device for --train."""


def benchmark(
    env: str,
    options: Mapping[str, Any],
    threads: int,
    slots: int,
    seconds: float,
    other_sizes: Sequence[int] = (),
) -> dict[str, Any]:
    """The engine's rates and the batch's, with `batches` for other sizes and thread counts."""
    from evaluation.speed import engine_work, env_work, median_rates

    workloads = workloads_of(find_entry(env).id)
    slots = affordable_slots(env, slots)
    sizes = sorted({affordable_slots(env, size) for size in (*other_sizes, slots)})
    shapes = [(count, size) for count in sorted({1, 2, threads}) for size in sizes]
    stagger = getattr(optional_module(env, "benchmark"), "STAGGER_STEPS", 0)
    with ExitStack() as stack:
        works: dict[Any, Any] = {
            (count, size): env_work(
                stack.enter_context(open_batch(env, size, threads=count, options=options)), stagger
            )
            for count, size in shapes
        }
        works |= {key: engine_work(workload, threads) for key, (_, workload) in workloads.items()}
        rates = {key: round(rate) for key, rate in median_rates(works, seconds).items()}
    return {
        "env": env,
        "threads": threads,
        **{key: rates[key] for key in workloads},
        "env_steps_per_s": rates[threads, slots],
        "batches": [
            {"threads": count, "num_envs": size, "steps_per_s": rates[count, size]}
            for count, size in shapes
        ],
    }


def over_baseline(result: Mapping[str, Any]) -> dict[str, Any]:
    """For a game whose `BASELINES` name another engine's rate for some of ours: their ratios."""
    module = optional_module(result["env"], "benchmark")
    ratios = {
        ours: round(result[ours] / result[theirs], 1)
        for ours, theirs in getattr(module, "BASELINES", {}).items()
        if ours in result and result.get(theirs)
    }
    return {"over_baseline": ratios} if ratios else {}


def _cell(rate: int | None) -> str:
    return "cannot run" if rate is None else f"{rate:,}"


def show(result: Mapping[str, Any]) -> None:
    labels = {key: label for key, (label, _) in workloads_of(result["env"]).items()}
    labels |= {"env_steps_per_s": "Env: random decisions from Python", **TRAINING_ROWS}
    rows = [(label, _cell(result[key])) for key, label in labels.items() if key in result]
    if result.get(STOCK):
        rows += [("Ours over stock", f"{result['train_steps_per_s'] / result[STOCK]:.1f} times")]
    if "train_steps_per_s" in result:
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


def show_baseline_trainer(baseline: Mapping[str, Any]) -> None:
    rows = [(f"{baseline['name']}, with its defaults", f"{baseline['steps_per_cpu_s']:,}", "")]
    rows += [
        (f"Ours, from {start} weights", f"{ours['steps_per_cpu_s']:,}", f"{ours['times']:.1f}")
        for start, ours in baseline["ours"].items()
    ]
    print_table("Training, in steps of game time", ("", "A CPU second", "Times"), rows)


def measure(flags: Flags) -> dict[str, Any]:
    """One env's rates."""
    options = parse_env_args(flags.env_arg)
    threads = whole_number("--threads", flags.threads, 1)
    slots = whole_number("--num-envs", parse_count(flags.num_envs, "--num-envs"), 1)
    sizes = [
        whole_number("--sizes", parse_count(size, "--sizes"), 1) for size in flags.sizes.split(",")
    ]
    if not (seconds := parse_duration(flags.duration, "--duration")):
        raise SparringError("--duration is zero. Give each row some time, such as 1s.")
    trained: dict[str, Any] = {}
    if flags.train:
        from training.speed import baseline_rates, training_rates

        # First, so that the peak memory is the trainer's alone.
        given = {"env": flags.env, "env_args": options, "threads": threads}
        given |= {"preset": flags.preset, "device": flags.device}
        rates = training_rates(given, seconds * TRAINING_SHARE)
        trained = {STOCK: None} | {key: round(rate) for key, rate in rates.items()}
        if baseline := baseline_rates(given, seconds * TRAINING_SHARE):
            trained["baseline_trainer"] = baseline
    result = benchmark(flags.env, options, threads, slots, seconds, sizes) | trained
    return result | over_baseline(result)


def measure_every_game(flags: Flags) -> dict[str, Any]:
    """Each in a new process, which starts with none of the last one's memory, threads or caches."""
    from concurrent.futures import ProcessPoolExecutor

    if flags.env_arg or flags.preset:
        raise SparringError("--env-arg and --preset belong to one env. Name it with --env.")
    firsts: dict[str, str] = {}
    for env in GAME_IDS:
        firsts.setdefault(find_entry(env).game, env)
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
    if flags.env == EVERY_GAME:
        result = measure_every_game(flags)
    else:
        result = measure(flags)
        show(result)
    print_result(result)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
