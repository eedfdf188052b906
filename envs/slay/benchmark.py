"""What `evaluation.benchmark` times of the engine alone."""

from _sparring_native.slay import env as native

#: By key in the result: what it is, and a function (count, seed) -> how many were done.
WORKLOADS = {
    "engine_steps_per_s": ("Engine: random decisions, starter deck, Act 1", native.starter_fights),
    "act_two_steps_per_s": ("Engine: random decisions, Act 2 decks", native.act_two_fights),
    "observed_steps_per_s": ("Engine with observations and masks", native.observed_fights),
    "runs_generated_per_s": ("Runs generated, up to Neow", native.run_starts),
    "heuristic_runs_per_s": ("Whole runs played by the heuristic", native.heuristic_runs),
}
