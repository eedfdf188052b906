"""What `evaluation.benchmark` times of the engine alone."""

from _sparring_native import tank as native

#: By key in the result: what it is, and a function (count, seed) -> how many were done.
WORKLOADS = {
    "engine_steps_per_s": ("Engine: duel turns, random intents", native.random_turns),
    "sample_turns_per_s": ("Engine: duel turns between sample bots", native.sample_turns),
    "observed_steps_per_s": ("Duel turns with both observations and masks", native.observed_turns),
}
