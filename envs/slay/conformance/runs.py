"""The reference traces of the generator, of runs' starts and of whole runs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from _sparring_native import slay

from envs.conformance import Difference, Verdict, first_difference
from envs.errors import whole_number
from envs.slay.conformance.fights import Record, legal_difference, plain_cards, state_difference
from envs.slay.content import LAST_ACT

DRAWS = 8
#: The traces go on to give a dead hero the rest of an event's gifts.
AT_DEATH = ("act", "floor", "hp")
#: The traces' counters are an aid to debugging: they leave out draws that change nothing.
UNCOMPARED = ("rng",)


def seed_of(text: object) -> int:
    """The files give a seed as Java does, a signed 64-bit number."""
    return int(str(text)) % 2**64


def check_generator(record: Record) -> Verdict:
    seed = seed_of(record["seed_value"])

    def draws(call: str, *arguments: float) -> list[Any]:
        draw = getattr(slay.Rng(seed), call)
        return [draw(*arguments) for _ in range(DRAWS)]

    def words(rng: slay.Rng) -> Record:
        return {"s0": str(rng.s0), "s1": str(rng.s1), "counter": rng.counter}

    used = slay.Rng(seed)
    for _ in range(250):
        used.between(0, 999)
    found = {
        "seed": slay.seed_text(seed),
        "seed_value": record["seed_value"],
        "initial": words(slay.Rng(slay.parse_seed(record["seed"]))),
        "int_0_to_99": draws("between", 0, 99),
        "int_5_to_15": draws("between", 5, 15),
        "float_times_2p24": [int(value * 2**24) for value in draws("float_between", 0, 1)],
        "float_0.9_to_1.1": draws("float_between", 0.9, 1.1),
        "bool": draws("coin"),
        "bool_chance_0.4": draws("chance", 0.4),
        "long": [str(value) for value in draws("long")],
        "after_250_calls": words(used),
        "java_shuffle_20": slay.java_shuffled(seed, 20),
        "deck_shuffle_20": slay.Rng(seed).shuffled(20),
    }
    return Verdict(f"generator {record['seed']}", first_difference(record, found))


def _start(record: Record) -> slay.Run:
    seed = seed_of(record["seed_value"])
    ascension = whole_number("ascension", record["ascension"], 0, 20)
    return slay.Run(seed, ascension, LAST_ACT)


def check_start(record: Record) -> Verdict:
    run = _start(record)
    found = {
        **run.act_plan(),
        "relic_pools": run.relic_pools(),
        "neow": run.offer()["neow"],
        "state": _compared(run.state()),
    }
    expected = {key: record[key] for key in found} | {"state": _compared(record["state"])}
    name = f"start {record['seed']} at ascension {record['ascension']}"
    return Verdict(name, first_difference(expected, found))


def check_run(record: Record, last_act: int = LAST_ACT) -> Verdict:
    """A decision is an index into the run's `steps`, in which a whole fight is one."""
    differences = _replay(_start(record), record, last_act)
    return Verdict(f"run {record['id']}", next(filter(None, differences), None))


def _replay(run: slay.Run, record: Record, last_act: int) -> Iterator[Difference | None]:
    yield first_difference(_compared(record["start"]), _compared(run.state()), None, "start")
    bottled = False
    for index, step in enumerate(record["steps"]):
        # After a card is bottled, the traces walk away from the other rewards and list no step.
        if bottled and run.screen == "rewards" and step["screen"] != "rewards":
            run.apply("leave")
        bottled = step.get("offer", {}).get("kind") == "bottle"
        yield first_difference(step["screen"], run.screen, index, "screen")
        if step["screen"] == "combat":
            yield from _replay_fight(run, step, index)
        else:
            yield first_difference(step["offer"], _offer(run, step["offer"]), index, "offer")
            yield legal_difference(step["legal"], run.legal(), index, "legal")
            run.apply(step["action"])
        expected, found = _compared(step["state"]), _compared(run.state())
        if run.outcome == "loss":
            expected, found = ({key: state[key] for key in AT_DEATH} for state in (expected, found))
        yield first_difference(expected, found, index, "state")
        if run.act > last_act:
            return
    if "outcome" in record:  # or it was cut short
        yield first_difference(record["outcome"], run.outcome, len(record["steps"]) - 1, "outcome")


def _offer(run: slay.Run, expected: Record) -> Record:
    return run.act_plan() if run.screen == "map" and expected else run.offer()


def _replay_fight(run: slay.Run, fight: Record, index: int) -> Iterator[Difference | None]:
    yield first_difference(fight["encounter"], run.encounter, index, "encounter")
    yield state_difference(fight["start"], run.fight_state(), run.fight_outcome, index, "start")
    for number, move in enumerate(fight["steps"]):
        field = f"steps[{number}]"
        yield legal_difference(move["legal"], run.legal(), index, f"{field}.legal")
        run.apply(move["action"])
        state = run.fight_state()
        state["monster_hp"] = [monster["hp"] for monster in state["monsters"]]
        state["hand"] = plain_cards(state["hand"])
        expected = move["state"] | {"hand": plain_cards(move["state"]["hand"])}
        keys = ["hp"] if run.fight_outcome else [*expected, "select"]
        yield first_difference(
            {key: expected.get(key) for key in keys},
            {key: state.get(key) for key in keys},
            index,
            f"{field}.state",
        )
    yield first_difference(fight["outcome"], run.fight_outcome, index, "outcome")
    run.finish_fight()


def _compared(state: Record) -> Record:
    return {key: value for key, value in state.items() if key not in UNCOMPARED}
