"""What one of our envs keeps under a user's wrappers."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from envs.batch import Batch
from envs.layouts import same_spaces
from envs.masks import is_legal, sample_actions, split_mask
from envs.spec import Spec, pack_masks, unpack_masks

#: The fields of `Spec` that it always keeps.
ALWAYS_KEPT = ("stats", "hidden_stats", "labels", "score", "rotates_seats", "opponent")
#: Those that it keeps while its spaces are unchanged, so that its networks and policies fit.
KEPT_WITH_SPACES = (
    *("wraps", "variants", "depends_on", "routes", "grid"),
    *("action_groups", "waits_above", "real_time", "engine"),
)
#: What our envs put in `info` beside their stats.
OWN_INFO = ("reward_terms", "outcome", "game_over", "failure", "illegal_action", "acting")


def under_wrappers(spec: Spec, inner: Spec | None, keeps_game: bool) -> Spec:
    """`spec` is that of the wrappers' spaces, and `inner` that of the env inside, if it is ours."""
    if inner is None:
        return spec
    is_same = all(
        getattr(spec, name) == getattr(inner, name)
        for name in ("observation_space", "action_space", "seats")
    )
    names = ALWAYS_KEPT + KEPT_WITH_SPACES if is_same and keeps_game else ALWAYS_KEPT
    kept = {name: getattr(inner, name) for name in names}
    return replace(spec, ranks_by_outcome=inner.score_name == "outcome", **kept)


def reported_anyway(inner: Spec | None) -> tuple[str, ...]:
    """The keys of `info` that are not the user's own figures."""
    return () if inner is None else (*inner.stats, *OWN_INFO)


@dataclass(frozen=True)
class FlatLayout:
    """For a policy that was trained on the wrappers' spaces alone, and knows only flat masks."""

    batch: Batch

    def observe(
        self, slots: np.ndarray, seats: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        out = self.batch.buffers
        flat = unpack_masks(out.masks[slots, seats], self.batch.spec.flat_mask_bits)
        return {name: own[slots, seats] for name, own in out.observations.items()}, pack_masks(flat)

    def translate(self, slots: np.ndarray, seats: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Values that the game does not allow together give way to its first legal action."""
        spec, masks = self.batch.spec, self.batch.buffers.masks[slots, seats]
        first = sample_actions(spec, masks, np.zeros(actions.shape))
        return np.where(is_legal(spec, masks, actions)[:, None], actions, first)


def flat_layout(batch: Batch, policy: Spec) -> FlatLayout | None:
    if not batch.spec.wraps:
        return None
    flat = replace(batch.spec, depends_on={}, action_groups=(), waits_above=None, grid=None)
    return FlatLayout(batch) if same_spaces(policy, flat) else None


def with_tables(spec: Spec, flat: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Packed masks, for the wrappers' flat ones [row, bit] and the game's own packed ones.

    Where the wrappers allow no more than the game does, its tables of what depends on what hold.
    """
    own = unpack_masks(inner, spec.mask_bits)
    is_wider = (flat > own[:, : spec.flat_mask_bits]).any(axis=1).reshape(-1, 1, 1)
    flat, tables = flat.copy(), []
    parts = split_mask(spec, flat)
    for late, start in spec.mask_tables.items():
        early, size = parts[spec.depends_on[late]], spec.components[late]
        table = own[:, start : start + early.shape[1] * size].reshape(len(own), -1, size)
        tables.append(((table | is_wider) & parts[late][:, None]).reshape(len(own), -1))
        early &= tables[-1].reshape(table.shape).any(axis=2)
    return pack_masks(np.hstack([flat, *tables]))
