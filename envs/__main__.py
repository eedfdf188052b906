"""The command that lists the envs."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import docstring_parser

from envs.agents.bots import RANDOM
from envs.agents.loading import PRETRAINED, pretrained_folder
from envs.batch import SEARCH
from envs.extras import MissingExtra
from envs.game import Game
from envs.registry import GAME_IDS, find_game, make_batch
from harnesses import kinds
from harnesses.command import SUCCESS, flag, parse_flags, print_out, run_command

WIDTH, INDENT = 100, 16
#: What the options that all envs have mean, unless an env's docstring says more.
USUAL_OPTIONS = {
    "reward": "Weights by reward term, a function of a dict of the terms, or a "
    "function (terms, before, after) of arrays by name.",
    "max_decisions": "The decisions, of all seats, after which an episode is truncated.",
}


@dataclass(frozen=True)
class Flags:
    """Lists the env ids, with their spaces, options and built-in agents."""

    ids: tuple[str, ...] = flag(
        (), kinds.repeated(kinds.text("ID")), "The envs to list. Unset, all.", positional=True
    )


def describe(game: Game) -> str:
    with make_batch(game.id, 1) as batch:
        spec, agents = batch.spec, dict.fromkeys((RANDOM, *batch.agents))
    agents |= dict.fromkeys(game.agents())
    if game.search:
        agents[SEARCH] = None
    if pretrained_folder(game.id):
        agents[PRETRAINED] = None
    agents |= dict.fromkeys(game.earlier)
    facts = {
        "seats": str(spec.seats),
        "observation": spec.describe_observation(),
        "actions": str(spec.action_space),
        "agents": ", ".join(agents),
        "reward terms": ", ".join(spec.reward_terms),
        "stats": ", ".join(spec.stats),
    }
    lines = [f"{game.id}: {game.summary}"]
    lines += [_wrap(f"  {name}".ljust(INDENT), fact) for name, fact in facts.items() if fact]
    lines.append("  options")
    documented = docstring_parser.parse_from_object(game.batch).params
    meanings = USUAL_OPTIONS | {each.arg_name: each.description or "" for each in documented}
    for name, default in game.defaults().items():
        lines.append(f"    {name}={default!r}")
        if meaning := meanings.get(name):
            lines.append(_wrap(" " * (INDENT // 2), meaning))
    return "\n".join(lines)


def _describe_if_installed(game: Game) -> str:
    try:
        return describe(game)
    except MissingExtra as missing:
        return f"{game.id}: {game.summary}\n  {missing}"


def _wrap(lead: str, text: str) -> str:
    return textwrap.fill(text, WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead))


def main(argv: Sequence[str] | None = None) -> int:
    named = parse_flags(Flags, "envs", argv).ids
    games = [find_game(env_id) for env_id in named or GAME_IDS]
    print_out("\n\n".join(map(describe if named else _describe_if_installed, games)))
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
