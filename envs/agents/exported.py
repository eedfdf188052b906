"""A policy that needs no torch and executes nothing of its own: policy.json and policy.npz."""

from __future__ import annotations

import copy
import io
import json
import math
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from envs.agents.export_files import (
    ACTIONS,
    DOCUMENT_FILE,
    FIELD,
    FORMAT,
    ROWS,
    SCORES,
    VALUES,
    WEIGHTS_FILE,
    checksums,
    damaged,
    open_files,
    read_files,
)
from envs.agents.interpreter import DTYPES
from envs.errors import SparringError, one_line
from envs.masks import bit_meanings, group_of_each, legal_pairs, split_mask
from envs.spec import OBSERVATION, Spec
from envs.stored import TooNew, is_count
from envs.translation import Translation

#: Of an observation's numbers, and of a mask's bits.
MAX_SPACE_VALUES = 1 << 24


class Uniforms(Protocol):
    """A NumPy generator will do."""

    def random(self, size: tuple[int, ...]) -> np.ndarray: ...


def describe_spaces(spec: Spec) -> dict[str, Any]:
    """What a network depends on in a Spec, as JSON. A policy fits the envs that have its own."""
    return {
        "observation": "Box" if isinstance(spec.observation_space, spaces.Box) else "Dict",
        "fields": {
            name: {"shape": list(box.shape), "dtype": np.dtype(box.dtype).name}
            for name, box in spec.fields.items()
        },
        "action_shape": list(spec.action_space.shape or ()),
        "components": list(spec.components),
        "depends_on": sorted(map(list, spec.depends_on.items())),
        **({"action_groups": list(spec.action_groups)} if spec.action_groups else {}),
    }


def pack_export(
    meta: Mapping[str, Any], graph: Mapping[str, Any], weights: Mapping[str, Any]
) -> dict[str, bytes]:
    """The two files' contents, by name."""
    file = io.BytesIO()
    np.savez(file, **weights)
    sums = checksums(graph, file.getvalue())
    document = {**FORMAT.stamp, **meta, "sha256": sums, "graph": graph}
    return {WEIGHTS_FILE: file.getvalue(), DOCUMENT_FILE: json.dumps(document).encode()}


class ExportedPolicy:
    #: policy.json without its graph: `version`, `env_id` (None for a user's own env), `options`,
    #: `spaces` (from `describe_spaces`) and `translation`.
    meta: dict[str, Any]
    #: The spaces, without their bounds, and the translation.
    spec: Spec

    def __init__(self, files: Mapping[str, bytes], origin: str) -> None:
        #: The two files' contents, by name.
        self.files, self._origin = files, origin
        self.meta, self._graph = open_files(files, origin)
        try:
            spec = _spec(self.meta["spaces"], self.meta["translation"])
            self.spec = replace(spec, waits_above=self.meta.get("waits_above"))
        except TooNew:
            raise
        # Gymnasium has many ways to refuse a space.
        except Exception as error:
            raise damaged(origin, one_line(error)) from None

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> ExportedPolicy:
        return cls(read_files(folder), str(folder))

    def with_graph(self, graph: Any) -> ExportedPolicy:
        """This policy on another runtime, which has the `inputs` and the `run` of a Graph."""
        other = copy.copy(self)
        other._graph = graph
        return other

    def act(
        self,
        observations: Mapping[str, np.ndarray],
        packed_masks: np.ndarray,
        greedy: bool,
        rng: Uniforms | None = None,
    ) -> np.ndarray:
        """Legal actions [N, component], for fields [N, ...] and masks [N, Spec.mask_bytes].

        Sampling draws once from `rng`, with a row of numbers for each row.
        """
        spec, count = self.spec, len(packed_masks)
        actions = np.zeros((count, len(spec.components)), np.int64)
        if not count:
            return actions.astype(spec.action_dtype)
        uniforms = None if greedy else (rng or np.random.default_rng()).random(actions.shape)
        if greedy and spec.action_groups:
            scores = likeliest_group_only(spec, self.scores(observations, packed_masks))
            return _pick(scores, None)[:, None].astype(spec.action_dtype)
        if ROWS in self._graph.inputs:
            pairs = self.legal_scores(observations, packed_masks)
            return _pick_among_pairs(spec, count, *pairs, uniforms).astype(spec.action_dtype)
        scores = self.scores(observations, packed_masks)
        for component, part in enumerate(split_mask(spec, scores)):
            if component in spec.depends_on:
                size, earlier = part.shape[1], actions[:, spec.depends_on[component]]
                starts = spec.mask_tables[component] + earlier * size
                part = part + np.take_along_axis(scores, starts[:, None] + np.arange(size), axis=1)
            actions[:, component] = _pick(
                part, None if uniforms is None else uniforms[:, component]
            )
        return actions.astype(spec.action_dtype)

    def scores(
        self, observations: Mapping[str, np.ndarray], packed_masks: np.ndarray
    ) -> np.ndarray:
        """Logits [N, Spec.mask_bits], which are -inf where the mask forbids."""
        rows, bits, legal = self.legal_scores(observations, packed_masks)
        scores = np.full((len(packed_masks), self.spec.mask_bits), -np.inf, np.float32)
        scores[rows, bits] = legal
        return scores

    def legal_scores(
        self, observations: Mapping[str, np.ndarray], packed_masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, the bit and the logit of everything that the masks allow, in order."""
        inputs, shape = self._inputs(observations), (len(packed_masks), self.spec.mask_bits)
        wanted = (len(next(iter(inputs.values()))), self.spec.mask_bytes)
        if packed_masks.shape != wanted or packed_masks.dtype != np.uint8:
            raise SparringError(
                f"The masks are {packed_masks.dtype} of shape {packed_masks.shape}. Pass uint8 of "
                f"shape {wanted}, from pack_masks."
            )
        rows, bits = legal_pairs(packed_masks)
        if ROWS in self._graph.inputs:
            legal = self._run(inputs | {ROWS: rows, ACTIONS: bits}, SCORES, rows.shape)
        else:
            legal = self._run(inputs, SCORES, shape)[rows, bits]
        if not (legal < np.inf).all():
            raise SparringError(
                f"The policy in {self._origin} gave scores that are not finite. Check the "
                "observation for a NaN."
            )
        return rows, bits, legal

    def values(self, observations: Mapping[str, np.ndarray]) -> np.ndarray:
        """The critic's output [N], in the units in which it was trained."""
        inputs, no_pairs = self._inputs(observations), np.zeros(0, np.int64)
        shape = next(iter(inputs.values())).shape[:1]
        return self._run(inputs | {ROWS: no_pairs, ACTIONS: no_pairs}, VALUES, shape)

    def _inputs(self, observations: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        inputs = {}
        for name, box in self.spec.fields.items():
            if name not in observations or np.shape(observations[name])[1:] != box.shape:
                found = np.shape(observations[name])[1:] if name in observations else "nothing"
                raise SparringError(
                    f"The policy in {self._origin} takes {name!r} of shape {box.shape}, and got "
                    f"{found}. Use the env that it was trained on."
                )
            inputs[FIELD + name] = np.asarray(observations[name], box.dtype)
        return inputs

    def _run(
        self, inputs: dict[str, np.ndarray], output: str, shape: tuple[int, ...]
    ) -> np.ndarray:
        try:
            return np.asarray(self._graph.run(inputs, output), np.float32).reshape(shape)
        except Exception as error:
            raise SparringError(
                f"The policy in {self._origin} failed on this observation ({one_line(error)}). "
                "Use the env that it was trained on, or export it again."
            ) from error


def group_scores(spec: Spec, scores: np.ndarray) -> np.ndarray:
    """For logits [N, action]: what greedy play ranks `Spec.action_groups` by, [N, group]."""
    starts = np.cumsum(spec.action_groups) - spec.action_groups
    best = np.maximum(scores.max(axis=1, keepdims=True), np.finfo(scores.dtype).min)
    weights = np.add.reduceat(np.exp(scores - best), starts, axis=1)
    if (least := spec.waits_above) is not None:
        # The other groups together must outweigh waiting, whose odds are cut to even at `least`.
        others = weights[:, 1:]
        likeliest, total = others.max(axis=1), others.sum(axis=1)
        share = np.divide(likeliest, total, out=np.ones_like(total), where=total > 0)
        weights[:, 0] *= share * (1 - least) / least
    with np.errstate(divide="ignore"):
        return np.log(weights)


def likeliest_group_only(spec: Spec, scores: np.ndarray) -> np.ndarray:
    """The logits, with -inf outside each row's likeliest group."""
    chosen = group_scores(spec, scores).argmax(axis=1, keepdims=True)
    return np.where(group_of_each(spec) == chosen, scores, -np.inf)


def _pick(scores: np.ndarray, uniforms: np.ndarray | None) -> np.ndarray:
    best = scores.max(axis=1, keepdims=True)
    if np.isinf(best).any():
        raise _no_action()
    if uniforms is None:
        return scores.argmax(axis=1)
    totals = np.exp(scores - best).cumsum(axis=1, dtype=np.float64)
    return (totals > uniforms[:, None] * totals[:, -1:]).argmax(axis=1)


def _pick_among_pairs(
    spec: Spec,
    count: int,
    rows: np.ndarray,
    bits: np.ndarray,
    scores: np.ndarray,
    uniforms: np.ndarray | None,
) -> np.ndarray:
    """What `_pick` would choose for each row and independent component, from the legal bits."""
    components, values = bit_meanings(spec.components)
    groups = rows * len(spec.components) + components[bits]
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    if len(starts) != count * len(spec.components):
        raise _no_action()
    best = np.maximum.reduceat(scores, starts)
    if np.isinf(best).any():
        raise _no_action()
    if uniforms is None:
        places = np.where(scores == best[groups], np.arange(len(scores)), len(scores))
        chosen = np.minimum.reduceat(places, starts)
    else:
        totals = np.exp(scores - best[groups]).cumsum(dtype=np.float64)
        lasts = np.append(starts[1:], len(scores)) - 1
        before = np.append(0, totals[lasts[:-1]])
        drawn = before + uniforms.ravel() * (totals[lasts] - before)
        chosen = np.minimum(totals.searchsorted(drawn, "right"), lasts)
    return values[bits[chosen]].reshape(count, -1)


def _no_action() -> SparringError:
    return SparringError("The mask allows no action. Ask the policy only where one is legal.")


def _spec(described: Mapping[str, Any], translation: Mapping[str, Any] | None) -> Spec:
    shapes = [field["shape"] for field in described["fields"].values()]
    if not all(is_count(size) and size for sizes in shapes for size in sizes):
        raise ValueError("a field has no valid shape")
    if sum(map(math.prod, shapes)) > MAX_SPACE_VALUES:
        raise ValueError(f"its observation is over the limit of {MAX_SPACE_VALUES:,} numbers")
    boxes = {name: _box(**field) for name, field in described["fields"].items()}
    is_box, sizes = described["observation"] == "Box", described["components"]
    action_space: spaces.Discrete | spaces.MultiDiscrete = spaces.Discrete(sizes[0])
    if described["action_shape"]:
        action_space = spaces.MultiDiscrete(np.reshape(sizes, described["action_shape"]))
    spec = Spec(
        boxes[OBSERVATION] if is_box else spaces.Dict(list(boxes.items())),
        action_space,
        depends_on=dict(described["depends_on"]),
        translation=translation,
        action_groups=tuple(described.get("action_groups", ())),
    )
    ordered = all(
        is_count(early) and is_count(late) and early < late < len(sizes)
        for late, early in spec.depends_on.items()
    )
    if describe_spaces(spec) != described or not (boxes and ordered):
        raise ValueError("its spaces do not add up")
    if spec.mask_bits > MAX_SPACE_VALUES:
        raise ValueError(f"its mask is over the limit of {MAX_SPACE_VALUES:,} bits")
    if translation is not None and not Translation.from_json(translation).fits(spec):
        raise ValueError("its translation does not fit its spaces")
    return spec


def _box(shape: list[int], dtype: str) -> spaces.Box:
    """As wide as the type."""
    if dtype not in DTYPES:
        raise ValueError(f"a field has the unknown type {dtype!r}")
    kind: Any = np.dtype(dtype)
    low, high = (-np.inf, np.inf) if kind.kind == "f" else (0, 1)
    if kind.kind in "iu":
        low, high = np.iinfo(kind).min, np.iinfo(kind).max
    return spaces.Box(low, high, shape, kind)
