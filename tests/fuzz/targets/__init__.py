"""A module for each parser.

`samples()` yields real inputs, the cheapest first. `check(case)` reads one and uses what it read.
It returns whether the reader accepted it, and raises only for a fault of ours. A module that sets
`NATIVE` is fuzzed on the engine that has the sanitizers, and `BOLDNESS` is the `Mutator`'s.
"""

import contextlib

PARSERS = (
    "harness_replies",
    "mod_messages",
    "positions",
    "replays",
    "exports",
    "checkpoints",
    "engine_states",
    "episodes",
    "bot_folders",
    "run_histories",
)


def module_of(parser: str) -> str:
    return f"{__name__}.{parser}"


def engine_ids() -> list[str]:
    """The envs that run in this process, without those whose extra is not installed."""
    from envs.extras import MissingExtra
    from envs.registry import GAMES, make_batch

    found = []
    for env, entry in GAMES.items():
        with contextlib.suppress(MissingExtra):
            if not entry.code_options:
                make_batch(env, 1).close()
                found.append(env)
    return found
