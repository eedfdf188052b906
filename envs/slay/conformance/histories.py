"""Judges the real game's `.run` histories.

A history leaves some things unsaid, such as whether a thief got away or a mod changed the random
streams. A replay asks a question for each, and the history is exact if some set of answers makes
every check agree.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from _sparring_native import slay

from envs.conformance import Verdict
from envs.slay.conformance.history_file import Entry, History, plain
from envs.slay.conformance.history_replay import Replay
from envs.slay.content import table

MAX_REPLAYS = 500


def check_history(record: Entry) -> Verdict:
    """A difference's `decision` is its floor."""
    if reason := reason_to_skip(record):
        return Verdict("history", skipped=reason)
    history = History(record)
    if (best := best_reading(history)).misses:
        best = Replay(history, best.answers, past_misses=True).follow()
    return Verdict(
        f"history {slay.seed_text(history.seed)}",
        next(iter(best.misses.values()), None),
        checks=tuple(best.checks),
        found_options=best.found_options(),
    )


def best_reading(history: History) -> Replay:
    """The replay that agrees with the record, or else the one that goes furthest."""
    best = Replay(history, {}).follow()
    for replay in islice(_other_readings(best), MAX_REPLAYS):
        # A new profile explains any boss, so it counts only if all else agrees.
        if not (replay.misses and replay.options["first_bosses"]):
            best = max(best, replay, key=Replay.progress)
        if not best.misses:
            break
    return best


def reason_to_skip(record: Entry) -> str | None:
    if (character := record["character_chosen"]) not in table("characters"):
        return f"it is a run of {character}, a character that a mod adds"
    if any(record.get(mode) for mode in ("is_daily", "is_endless", "is_trial")):
        return "it is a daily, endless or custom run, with other rules"
    held = {"cards": map(plain, record["master_deck"]), "relics": record["relics"]}
    if added := [item for kind, items in held.items() for item in items if item not in table(kind)]:
        return f"it holds {added[0]}, which a mod adds"
    met = [
        *(card for offer in record.get("card_choices", ()) for card in offer.get("not_picked", ())),
        *(event.get("event_name") for event in record.get("event_choices", ())),
        *(fight.get("enemies") for fight in record.get("damage_taken", ())),
    ]
    # Most mods name what they add "mod:Thing".
    if added := [name for name in map(str, met) if ":" in name]:
        return f"it meets {added[0]}, which a mod adds"
    return None


def _other_readings(replay: Replay) -> Iterator[Replay]:
    """Changes one answer at a time, the latest first, and builds on a change that gets further."""
    for other in replay.with_other_answers() if replay.misses else ():
        yield other.follow()
        if other.progress() > replay.progress():
            yield from _other_readings(other)
