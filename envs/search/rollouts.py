"""What the games that are searched by rollouts share: see native/core/search/rollout_problem.h."""

from typing import Any

#: A rollout's value is noisy, so a larger budget goes to more rollouts of the same few moves. No
#: rollout is met twice. A game whose rollouts are true to it also sets `visit_offset` to 0, so that
#: values count in proportion to the visits. Where they are biased, more visits earn no more trust.
ROLLOUTS: dict[str, Any] = {
    "considered": 4,
    "even_share": 0,
    "rivals": "sample",
    "max_depth": 4096,
    "keep": False,
}
