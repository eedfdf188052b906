"""Lists the env ids, with their spaces, options and built-in agents."""

from __future__ import annotations

import argparse
import textwrap

import docstring_parser

from envs.agents.bots import RANDOM
from envs.agents.loading import PRETRAINED, pretrained_folder
from envs.extras import MissingExtra
from envs.registry import GAME_IDS, Entry, find_entry, make_batch, optional_module

WIDTH, INDENT = 100, 16
#: What the options that all envs have mean, unless an env's docstring says more.
USUAL_OPTIONS = {
    "reward": "Weights by reward term, or a function of a dict of the terms.",
    "max_decisions": "The decisions, of all seats, after which an episode is truncated.",
}


def describe(entry: Entry) -> str:
    with make_batch(entry.id, 1) as batch:
        spec, agents = batch.spec, dict.fromkeys((RANDOM, *batch.agents))
    if made_in_python := optional_module(entry.id, "agents"):
        agents |= dict.fromkeys(made_in_python.AGENTS)
    if pretrained_folder(entry.id):
        agents[PRETRAINED] = None
    facts = {
        "seats": str(spec.seats),
        "observation": spec.describe_observation(),
        "actions": str(spec.action_space),
        "agents": ", ".join(agents),
        "reward terms": ", ".join(spec.reward_terms),
        "stats": ", ".join(spec.stats),
    }
    lines = [f"{entry.id}: {entry.summary}"]
    lines += [_wrap(f"  {name}".ljust(INDENT), fact) for name, fact in facts.items() if fact]
    lines.append("  options")
    documented = docstring_parser.parse_from_object(entry.load()).params
    meanings = USUAL_OPTIONS | {each.arg_name: each.description or "" for each in documented}
    for name, default in entry.defaults().items():
        lines.append(f"    {name}={default!r}")
        if meaning := meanings.get(name):
            lines.append(_wrap(" " * (INDENT // 2), meaning))
    return "\n".join(lines)


def _describe_or_excuse(entry: Entry) -> str:
    try:
        return describe(entry)
    except MissingExtra as missing:
        return f"{entry.id}: {entry.summary}\n  {missing}"


def _wrap(lead: str, text: str) -> str:
    return textwrap.fill(text, WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m envs", description=__doc__)
    parser.add_argument("ids", nargs="*", metavar="ID", help="the envs to list (default: all)")
    named = parser.parse_args().ids
    entries = [find_entry(env_id) for env_id in named or GAME_IDS]
    print("\n\n".join(map(describe if named else _describe_or_excuse, entries)))
    return 0


if __name__ == "__main__":
    from _sparring_names import require_ours

    require_ours("evaluation")
    from evaluation.command import run_command

    run_command(main)
