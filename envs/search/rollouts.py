"""What the games that are searched by rollouts share: see native/core/search/rollout_problem.h."""

#: A rollout's value is noisy, so it counts against the policy in proportion to the visits, and a
#: larger budget goes to more rollouts of the same few moves. No rollout is met twice.
ROLLOUTS = {
    "considered": 4,
    "visit_offset": 0,
    "even_share": 0,
    "rivals": "sample",
    "max_depth": 4096,
    "keep": False,
}
