"""The Slay advisor's command and function. The module itself can be called, as the function."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from envs.errors import SparringError
from envs.slay.positions import read_position
from evaluation.advisor.advice import Advice
from evaluation.advisor.advisor import MAX_BUDGET, Advisor
from evaluation.advisor.fights import is_agent
from evaluation.advisor.networks import Progress
from evaluation.advisor.review import Review, is_run, review
from evaluation.display import print_parts
from evaluation.outputs import check_replaceable, write_file
from evaluation.progress import progress_bar
from harnesses import kinds
from harnesses.command import (
    REQUIRED,
    SUCCESS,
    flag,
    make_callable,
    parse_flags,
    print_result,
    run_command,
)

PAGE_SUFFIXES, JSON_SUFFIX = (".html", ".htm"), ".json"
_advisor = cache(Advisor)


def advise(
    source: Any,
    *,
    budget: float = 1.0,
    seed: int = 0,
    compare: Any = None,
    number: int | None = None,
    show_progress: bool = False,
    **changes: Any,
) -> Advice | Review:
    """Advises on a position of Slay the Spire, or reviews a run.

    Args:
        source: A position: a TOML file or a dict of its keys, the game's autosave, a state from
            CommunicationMod, or a `Position`. Or a run: a `.run` file or one of our replays.
        budget: Scales the work, and the time that it takes.
        seed: Picks the imagined futures.
        compare: For a deck against a fight: another position, or an agent, for the same fights.
        number: Which run of a file that holds several, from 1. Unset, the last.
        show_progress: Show a bar while it works.
        changes: Keys of a position that replace the source's, such as `encounter="nob"`. A run
            takes only `final_act`.
    """
    if is_run(source):
        _refuse("a position", compare=compare, **{**changes, "final_act": None})
        with _progress("Reviewing", show_progress) as progress:
            goal = changes.get("final_act")
            return review(source, _advisor(), budget, seed, progress, goal, number)
    _refuse("a run", number=number)
    position = read_position(source, **changes)
    with _progress("Thinking", show_progress) as progress:
        if compare is None:
            return _advisor().advise(position, budget, seed, progress)
        if position.kind != "deck" or not position.encounter:
            raise SparringError(
                "compare is for a deck against a fight. Name one, as with --encounter Hexaghost, "
                "for a position that is in no fight and offers no choice."
            )
        if is_agent(compare):
            return _advisor().compare(position, compare, budget, seed, progress)
        rival, names = read_position(compare, **changes), _names(source, compare)
        if rival.kind == "deck" and rival.encounter not in (None, position.encounter):
            raise SparringError(
                "The two decks name different encounters. Give both the same fight."
            )
        return _advisor().compare(position, rival, budget, seed, progress, names)


def _refuse(needed: str, **given: Any) -> None:
    for name, value in given.items():
        if value is not None:
            raise SparringError(f"{name} is only for {needed}, and this is not one. Leave it out.")


def _names(*sources: Any) -> tuple[str, str]:
    own, other = (
        Path(each).name if isinstance(each, str | os.PathLike) else "" for each in sources
    )
    return (own, other) if own and other and own != other else ("this deck", "the other deck")


@contextmanager
def _progress(label: str, wanted: bool) -> Iterator[Progress]:
    shown = 0
    if wanted:  # The bar waits a second, and a log's lines longer.
        print(f"{label}...", file=sys.stderr, flush=True)
    with progress_bar(100, wanted, label=label, unit="percent") as advance:

        def report(share: float) -> None:
            nonlocal shown
            advance(int(100 * share) - shown)
            shown = int(100 * share)

        yield report


def _output_file(value: Any, name: str) -> Path:
    file: Path = kinds.output_file().read(value, name)
    if file.suffix.lower() in PAGE_SUFFIXES:
        from evaluation.advisor.pages import check_page_path

        check_page_path(file)
    elif file.suffix.lower() == JSON_SUFFIX:
        check_replaceable(file, "advice", lambda data: {"choices", "notes"} <= {*json.loads(data)})
    else:
        raise SparringError(f"{name} is {file}. End it with .html for a page, or with .json.")
    return file


@dataclass(frozen=True, kw_only=True)
class Flags:
    """Advises on a position of Slay the Spire, or reviews a run.

    In a fight it gives the best lines of the turn. Between fights it rates each choice. For a deck
    and an encounter it plays that fight. For a finished run it finds what cost the most.
    `sparring companion` gives the same advice on a page, beside the running game.
    """

    file: Path = flag(
        REQUIRED,
        kinds.path("FILE"),
        "A position's TOML file, the game's autosave, a state from CommunicationMod, a .run file "
        "or a replay.",
        positional=True,
    )
    encounter: str | None = flag(
        None, kinds.text(), "Play the file's deck against this fight.", aliases=("fight",)
    )
    paths: bool = flag(
        False, kinds.SWITCH, "For an autosave: rate the ways on from its room, and not the room."
    )
    compare: str | None = flag(
        None,
        kinds.text("FILE|AGENT"),
        "Play the same fights with another file's deck, or with heuristic, pretrained or "
        "search+budget=N, and test the difference in wins and in HP lost.",
    )
    final_act: int | None = flag(
        None,
        kinds.count(1, 4),
        "The act whose boss wins the run: 4 for the Heart. Unset, the file's.",
    )
    number: int | None = flag(
        None, kinds.count(), "Which run of a file that holds several. Unset, the last."
    )
    budget: float = flag(
        1.0, kinds.number(0, MAX_BUDGET, above=True), "Think so many times as long."
    )
    seed: int = flag(0, kinds.count(0), "Picks the imagined futures.")
    output: Path | None = flag(
        None, kinds.Kind("FILE", _output_file), "Save it as a page (.html), or as JSON (.json)."
    )


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.advise", argv)
    changes: dict[str, Any] = {"encounter": flags.encounter, "final_act": flags.final_act}
    changes["paths"] = flags.paths or None
    result = advise(
        flags.file,
        budget=flags.budget,
        seed=flags.seed,
        compare=flags.compare,
        number=flags.number,
        show_progress=True,
        **{key: value for key, value in changes.items() if value is not None},
    )
    try:
        print_parts(result.parts())
        print_result(result.as_dict())
    finally:  # The file is written even if stdout is closed.
        if flags.output:
            _save(result, flags.output)
    return SUCCESS


def _save(result: Advice | Review, file: Path) -> None:
    if file.suffix.lower() == JSON_SUFFIX:
        write_file(file, f"{json.dumps(result.as_dict(), indent=2)}\n".encode())
    else:
        from evaluation.advisor.pages import write_page

        write_page(result, file)
    print(f"Saved to {file}.", file=sys.stderr)


if __name__ == "__main__":
    run_command(main)
else:
    make_callable(__name__, advise)
