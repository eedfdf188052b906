"""Makes the manual's commands and snippets small enough for a test."""

import ast
from dataclasses import MISSING, fields

#: By the words after `python -m`: the flags to set, or with None to take away.
SMALL_FLAGS = {
    "evaluation.advise": {"--budget": "0.002"},
    "evaluation.benchmark": {"--duration": "0.001s", "--num-envs": "2", "--sizes": "2"},
    "evaluation.compare": {"--episodes": "2"},
    "evaluation.evaluate": {"--episodes": "2"},
    "evaluation.live.rehearse": {"--runs": "1", "--started": "1", "--combat": "heuristic"},
    "evaluation.tank_server": {"--rounds": "2"},
    "evaluation.tournament": {"--episodes": "2"},
    "training.export": {"--check-states": "64"},
    "training.imitate clone": {"--epochs": "1", "--held-out": "0.3", "--threads": "1"},
    "training.imitate collect": {"--decisions": None, "--games": "4", "--num-envs": "4"},
    "training.promote": {"--games": "2", "--check-states": "64", "--margin": "1000"},
    "training.sweep": {"--duration": None, "--total-steps": "400", "--games": "2", "--trials": "2"},
    "training.tank_bot": {"--rounds": "2"},
}
#: Flags that change only where a command has them.
SMALL_VALUES = {
    "--device": "cpu",
    "--games": "2",
    "--threads": "1",
    "--throughput-gate": "1",
}
SMALL_WORDS = {"all": "tank/Duel-v0", "search": "search+budget=2", "rounds=35": "rounds=2"}
#: Words to add, where a command does less with them.
NARROWING = {"tests.training.against_stock": ["our_archer"]}
SHORT_GAMES = ["--env-arg", "max_decisions=20"]
GATE_FLAGS = {"--warmup-duration": "0.1s", "--benchmark-duration": "0.5s"}
#: The most that a run may have of each setting, wherever the setting came from.
MOST = {
    "timestep_limit": 128,
    "duration": 0.2,
    "n_envs": 4,
    "steps_per_update": 64,
    "ppo_batch_size": 64,
    "ppo_minibatch_size": 64,
    "ppo_epochs": 1,
    "simulations": 2,
    "test_games": 2,
    "workers": 1,
    # Any win rate clears this, so that a page's graduate exists.
    "target_win_rate": -1.0,
}
#: By the name of a function: what a large number among its arguments becomes.
SMALL_ARGUMENTS = {"collect": 4, "learn": 64, "play": 2, "range": 20, "round_robin": 2}


def small_command(words):
    """`words` are those after `python -m`."""
    flags = {flag: value for flag, value in SMALL_VALUES.items() if flag in words}
    if "--throughput-gate" in words:
        flags |= GATE_FLAGS
    if {"--write-bot-dir", "--rollback"} & set(words):
        return words
    flags |= SMALL_FLAGS.get(words[0]) or SMALL_FLAGS.get(" ".join(words[:2]), {})
    words = [SMALL_WORDS.get(word, word) for word in words] + NARROWING.get(words[0], [])
    if SMALL_WORDS["search"] in words and "--env" in words:
        words += SHORT_GAMES
    for flag, value in flags.items():
        if flag in words:
            del words[words.index(flag) : words.index(flag) + 2]
        if value is not None:
            words += [flag, value]
    return words


def small_snippet(text):
    tree = ast.parse(text)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        small = SMALL_ARGUMENTS.get(getattr(call.func, "attr", getattr(call.func, "id", None)))
        for number in (*call.args, *(keyword.value for keyword in call.keywords)):
            if small and isinstance(number, ast.Constant) and type(number.value) is int:
                number.value = min(number.value, small)
    return tree


def shrink_every_run():
    """In this process, after the page's own values have been read and checked."""
    from training import autotune
    from training.settings.schema import Settings

    # One short trial, and no budget that a busy machine could overrun.
    autotune.TRIALS_IN_BUDGET, autotune._moves = 10**6, lambda settings: ()
    make = Settings.__init__
    defaults = {each.name: each.default for each in fields(Settings) if each.default is not MISSING}

    def make_small(self, **given):
        values = defaults | given
        small = {name: min(values[name], most) for name, most in MOST.items() if values[name]}
        make(self, **given | small | {"eval_games": 2, "threads": 1})

    Settings.__init__ = make_small
