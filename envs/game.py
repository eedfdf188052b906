"""The `Game` record: all that one env id offers to the shared code.

Each game's package declares its records in `record.py`. A part that only some commands need is a
function that imports and returns it, so that making an env does not load it.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from envs.batch import Batch
from envs.checks import check_known
from envs.conformance import Verdict
from envs.play import Ask, TextGame
from envs.spec import Variants
from envs.story import Teller

#: What every batch takes, beside its env's options.
BATCH_PARAMETERS = ("slots", "threads", "skip_forced")
#: A description, and a function (count, seed) that does about `count` units and returns how many.
Workload = tuple[str, Callable[[int, int], int]]
#: A move in the real game's own terms, as rows of numbers.
RawMove = list[list[Any]]


@dataclass(frozen=True)
class Benchmark:
    """What `evaluation.benchmark` times of an engine alone."""

    #: By key in the result. With none, a game in C++ is timed on random play.
    workloads: Mapping[str, Workload] = field(default_factory=dict)
    #: For some of our rates, the key of another engine's rate to compare it with.
    baselines: Mapping[str, str] = field(default_factory=dict)
    #: Where steps get slower as a game goes on: the slots are spread over this many steps first.
    stagger_steps: int = 0
    #: For an engine that is not ours. Batches that are opened inside it note their moves, and it
    #: yields a function that plays those since its last call again, in the engine alone.
    engine_replay: Callable[[], AbstractContextManager[Callable[[], None]]] | None = None


@dataclass(frozen=True)
class Play:
    """What a game adds to `evaluation.play`, which can play any env by its actions' names."""

    #: (seed, **options): a game to play in the terminal in the env's place.
    text_game: Callable[..., TextGame] | None = None
    #: The options with which that game starts from the position in a file.
    read_start: Callable[[Path], Mapping[str, Any]] | None = None
    #: (batch, seat): the position as the person sees it, in place of `Batch.render`.
    view: Callable[[Batch, int], str] | None = None
    #: (batch, seat): what a person can look at without moving, by the word that shows it.
    pages: Mapping[str, Callable[[Batch, int], str]] = field(default_factory=dict)
    #: (batch, seat, components so far): the prompt for an action's next component.
    question: Callable[[Batch, int, Sequence[int]], str] | None = None
    #: (batch, seat, ask): asks by menus of its own, for the actions of one decision or several.
    ask_actions: Callable[[Batch, int, Ask], list[list[int]]] | None = None
    #: The env's seed for one that is written as the real game writes them.
    read_seed: Callable[[str], int] | None = None
    #: (batch, seat) and (batch, seat, move): what a replay stores beside an action that stands for
    #: someone's own program's move, and how it is given back before that action is played again.
    #: While the first keeps returning one list, the game is still filling that in.
    get_raw_move: Callable[[Batch, int], RawMove] | None = None
    set_raw_move: Callable[[Batch, int, RawMove], None] | None = None


@dataclass(frozen=True)
class Conformance:
    """How `evaluation.conformance` checks an engine against its reference."""

    #: (path, tiers, first act only): a verdict for each record of a file.
    check_file: Callable[[str, tuple[str, ...], bool], Iterable[Verdict]]
    #: (count, seed): a verdict for each fresh game, played in the official engine and in ours.
    check_games: Callable[[int, int], Iterable[Verdict]] | None = None


@dataclass(frozen=True)
class Matches:
    """Games under a competition's conditions, in its official engine or ours."""

    #: (agent, conditions): raises if it could play no match at all.
    check_agent: Callable[..., None]
    #: (env id, agents, match, conditions): opens the batch and the agents for the arena.
    open_match: Callable[..., Any]
    #: (agent, seed): one of ours as the function that the official engine calls.
    kaggle_agent: Callable[..., Any]


@dataclass(frozen=True)
class Programs:
    """Other people's bots for the real game, and what they leave behind."""

    #: The file or folder of the bot that a path names, if it does. See `envs.agents.names`.
    find: Callable[[Path], Path | None]
    #: (that, env id, timeout): the bot as an agent.
    load: Callable[..., Any]
    #: (batch, slots, seats, hand-overs), before the step that plays them. After each step, the
    #: function that this returns gives the nearest ordinary actions and each one's `Fit`, until
    #: all are known. Where none is near, it gives the hand-over back.
    nearest_actions: Callable[..., Callable[[], tuple[Any, Any]]]
    #: (path, env id): each `envs.episodes.Episode` in a file from the game's competition.
    read_episodes: Callable[..., Iterable[Any]] | None = None


def _plain_teller() -> type[Teller]:
    return Teller


@dataclass(frozen=True)
class Game:
    #: It starts with the name of the game's package in `envs`.
    id: str
    summary: str
    #: (*, slots, threads, skip_forced, **options). Its other keywords are the env's options.
    batch: Callable[..., Batch]
    #: An option, and the values at which an evaluation reports it unless the user sets it.
    ladder: tuple[str, tuple[Any, ...]] | None = None
    #: From the env's options: what ranks its games, in a word, unless that is their outcome.
    score_title: Callable[[Mapping[str, Any]], str | None] | None = None
    #: Options that a flag gives as text, even where that looks like a number.
    text_options: tuple[str, ...] = ()
    #: Options that decide what code runs, so that no stored run or export may supply them.
    code_options: tuple[str, ...] = ()
    #: Those of them that can name a user's Python code, which then runs in the batch's process.
    imported_options: tuple[str, ...] = ()
    #: The folder of its pretrained policy, within the game's package.
    pretrained: str = "pretrained"
    #: The policies that were `pretrained` before it: their folders, by their names as agents.
    earlier: Mapping[str, str] = field(default_factory=dict)
    #: A variant's pretrained policy is in that folder's name plus `_value`, but for the default's.
    #: The benchmark's workloads take the option as a keyword.
    variants: Variants | None = None
    #: From the env's options to the `value` in that name, where more than the variant decides it.
    pretrained_variant: Callable[[Mapping[str, Any]], str | None] | None = None
    #: `module:name` of its network and presets, which only the trainer imports.
    training: str | None = None
    #: Default cap on slots, for envs that are slow to start.
    max_slots: int | None = None
    #: The built-in agent that evaluations play unless they have another opponent.
    script: str = "heuristic"
    #: Defaults of a search that a policy guides: `budget`, and any of `envs.search.Settings`.
    search: Mapping[str, Any] = field(default_factory=dict)

    #: Agents that are made in Python, by name: (env id, **options) -> an agent.
    agents: Callable[[], Mapping[str, Callable[..., Any]]] = dict
    #: Export formats, by name: (policy, **options) -> the contents of files, by name.
    formats: Callable[[], Mapping[str, Callable[..., Mapping[str, bytes]]]] = dict
    play: Callable[[], Play] = Play
    #: What tells a game's story in a replay.
    teller: Callable[[], type[Teller]] = _plain_teller
    benchmark: Callable[[], Benchmark] = Benchmark
    conformance: Callable[[], Conformance] | None = None
    matches: Callable[[], Matches] | None = None
    programs: Callable[[], Programs] | None = None

    @property
    def name(self) -> str:
        """The name of the game's package in `envs`."""
        return self.id.partition("/")[0]

    def defaults(self) -> dict[str, Any]:
        """The env's options, with their defaults."""
        return {
            name: parameter.default
            for name, parameter in inspect.signature(self.batch).parameters.items()
            if parameter.default is not parameter.empty and name not in BATCH_PARAMETERS
        }

    def variant(self, options: Mapping[str, Any]) -> str | None:
        return self.variants.chosen(options) if self.variants else None

    def check_names(self, options: Iterable[str]) -> None:
        check_known(f"{self.id} option", options, self.defaults())


def variant(batch: Callable[..., Batch], *fixed: Any, **defaults: Any) -> Callable[..., Batch]:
    """For one id of several: `batch` with its first arguments fixed, and with other defaults."""
    bound = partial(batch, *fixed, **defaults)
    bound.__doc__ = batch.__doc__
    return bound
