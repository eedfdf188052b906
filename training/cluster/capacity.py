"""Measures what a decision costs on the wire, and how many actors one learner can keep up with.

It runs in this process alone, and needs no Ray.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

from evaluation.display import print_figures
from evaluation.progress import progress_bar
from harnesses.command import SUCCESS, flag, print_result, read_flags, run_command
from harnesses.kinds import count, number
from training.ppo.interface import never
from training.settings.layers import env_name, read_given, resolve
from training.settings.schema import ConfigFlag, some_settings

if TYPE_CHECKING:
    from training.trainer import Trainer

BYTES_PER_GIGABIT = 125_000_000
#: The actor that is measured has one share of the envs, among this many.
ACTORS = 8

Shares = some_settings("Shares", "env", "env_args", "opponent", "preset", "device", "threads")


@dataclass(frozen=True)
class Flags:
    rollouts: int = flag(8, count(), "The actor's rollouts that are measured.")
    node_cpus: int = flag(16, count(), "The actors on a node.")
    link_gbits: float = flag(1.0, number(above=True), "The learner's link, in gigabits a second.")


class Costs(NamedTuple):
    """Per decision. The first two are bytes, and the rest seconds. Learning includes unpacking."""

    raw: float
    wire: float
    collecting: float
    unpacking: float
    learning: float


def capacity(given: Mapping[str, Any], flags: Flags) -> dict[str, Any]:
    """`given` are a run's settings. The policy is untrained, and starts its games from nothing."""
    from training.trainer import Trainer

    run = resolve(given)
    slots, horizon = -(-run.n_envs // ACTORS), -(-run.steps_per_update // run.n_envs)
    share = replace(run, n_envs=slots, steps_per_update=slots * horizon, max_policy_lag=0)
    share = replace(share, workers=0, stock=False, cluster=None)
    with Trainer(replace(share, device="cpu", threads=1)) as actor:
        costs = _costs(actor, flags.rollouts)
    learning = costs.learning
    if (learner := Trainer(share)).threads > 1 or learner.device.type != "cpu":
        with learner:
            learning = costs.unpacking + _update_seconds(learner, flags.rollouts)
    weights = sum(each.nbytes for each in actor.model.network.state_dict().values())
    # The weights go the other way, once for all that a node plays in an update.
    outgoing = weights / (flags.node_cpus * share.steps_per_update)
    link_rate = flags.link_gbits * BYTES_PER_GIGABIT / max(costs.wire, outgoing)
    return {
        "env": env_name(run.env),
        "raw_bytes_per_decision": round(costs.raw),
        "wire_bytes_per_decision": round(costs.wire),
        "weights_bytes": weights,
        "weights_bytes_per_decision": round(outgoing),
        "actor_steps_per_s": round(1 / costs.collecting),
        "learner_steps_per_s": round(1 / learning),
        "link_steps_per_s": round(link_rate),
        "nodes_to_fill_link": link_rate * costs.collecting / flags.node_cpus,
        "actors_to_fill_learner": costs.collecting / learning,
    }


def _costs(trainer: Trainer, rollouts: int) -> Costs:
    from training.shards.wire import Piece, fill_from, pack_rollout

    _warm_up(trainer)
    model, algorithm, decisions, rows = trainer.model, trainer.algorithm, 0, []
    for _ in _counting(rollouts, "Timing an actor"):
        start, rollout = perf_counter(), model.next_rollout()
        model.ready_actors()
        collected = algorithm.collect(model, None, never)
        piece = Piece(model.n_envs, pack_rollout(rollout, True), collected.episodes, [], 0.0, None)
        sent = perf_counter()
        fill_from(rollout, [piece])
        received = perf_counter()
        algorithm.update(model, collected.experience, never)
        seconds = sent - start, received - sent, perf_counter() - sent
        raw = replace(piece, arrays=pack_rollout(rollout, compress=False))
        rows.append(Costs(raw.bytes, piece.bytes, *seconds))
        decisions += collected.decisions
    return Costs(*(sum(column) / decisions for column in zip(*rows, strict=True)))


def _update_seconds(trainer: Trainer, rollouts: int) -> float:
    _warm_up(trainer)
    done = [trainer.iterate() for _ in _counting(rollouts, "Timing the learner")]
    seconds = sum(updated.seconds for _, updated in done if updated)
    return seconds / sum(collected.decisions for collected, _ in done)


def _counting(rollouts: int, label: str) -> Iterator[None]:
    with progress_bar(rollouts, label=label, unit="rollouts") as progress:
        for _ in range(rollouts):
            yield
            progress(1)


def _warm_up(trainer: Trainer) -> None:
    trainer.accelerate()
    trainer.iterate()


def main(argv: Sequence[str] | None = None) -> int:
    schemas = [Flags, ConfigFlag, Shares]
    own, config, shared = read_flags(schemas, "training.cluster.capacity", __doc__, argv)
    result = capacity(read_given(config.get("config"), shared), Flags(**own))
    print_figures("One learner and its actors", result)
    print_result(result)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
