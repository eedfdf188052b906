"""A saved policy, which plays in ONNX Runtime and runs no code that its files name."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from pathlib import Path
from statistics import NormalDist
from typing import Annotated, Any, Literal, NamedTuple, Protocol

import msgspec
import numpy as np
from gymnasium import spaces

from envs.agents.export_files import (
    DOCUMENT_FILE,
    FORMAT,
    WEIGHTS_FILE,
    current_files,
    damaged,
    naming_damage,
    open_files,
    pack_export,
    read_files,
)
from envs.agents.runtime import DEVIATIONS, NEXT_MEMORY, NO_PAIRS, OUTPUTS, REALS, SCORES, VALUES
from envs.checks import cast_exactly
from envs.errors import SparringError, one_line
from envs.masks import ILLEGAL, as_float32, choose_actions, join_actions, legal_pairs
from envs.spec import OBSERVATION, Spec, flat_action_space, unpack_masks
from envs.structs import Count, Number, convert
from envs.translation import Translation

#: Of an observation's numbers, and of a mask's bits.
MAX_SPACE_VALUES = 1 << 24
DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64"),
)

#: Keeps a uniform draw off 0, where its quantile is infinite.
MIN_UNIFORM = 1e-12

#: By `Spec.fields`: [N, ...].
Observations = Mapping[str, np.ndarray]
Size = Annotated[int, msgspec.Meta(gt=0, le=MAX_SPACE_VALUES)]


class Step(NamedTuple):
    """What a network makes of some decisions, a row each."""

    #: Logits [N, Spec.mask_bits], which are -inf where the mask forbids.
    scores: np.ndarray
    #: In the units in which the critic was trained. A bot that only plays leaves them out.
    values: Any = None
    #: If it remembers: what each seat's next decision takes.
    memory: Any = None
    #: For continuous actions, [N, Spec.reals]: the greedy values, and the deviations around them.
    reals: Any = None
    deviations: Any = None


#: The output that each field of a `Step` is.
STEP_OUTPUTS = SCORES, VALUES, NEXT_MEMORY, REALS, DEVIATIONS


class Policy(Protocol):
    """A network: `ExportedPolicy` in ONNX Runtime, or `parity.Reference` in torch."""

    def step(
        self, observations: Observations, packed_masks: np.ndarray, memory: np.ndarray | None = None
    ) -> Step:
        """A policy that remembers needs `memory` [N, size], which is zeros as an episode starts."""


class Uniforms(Protocol):
    """A NumPy generator will do."""

    def random(self, size: tuple[int, ...]) -> np.ndarray: ...


class ExportedPolicy:
    """A `Policy` from an export's files, of any version. It can be pickled."""

    def __init__(self, files: Mapping[str, bytes], origin: str) -> None:
        with naming_damage(origin):
            #: The spaces, without their bounds, and the translation.
            self.spec = spec_of(FORMAT.parse(files[DOCUMENT_FILE], Path(origin, DOCUMENT_FILE)))
        #: The contents of each file, in version 2 or later, by name.
        self.files, self._origin = current_files(files, origin), origin
        #: policy.json, as `Document` describes it, and the network.
        self.meta, self.model = open_files(self.files, origin)
        self.memory_size = self.model.memory_size
        if not self.meta.get("memory_size", 0) == self.memory_size <= MAX_SPACE_VALUES:
            raise damaged(origin, "its memory does not add up")
        self._played = (SCORES,) + (NEXT_MEMORY,) * bool(self.memory_size)
        self._played += (REALS, DEVIATIONS) * bool(self.spec.reals)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> ExportedPolicy:
        return cls(read_files(folder), str(folder))

    def act(
        self,
        observations: Observations,
        packed_masks: np.ndarray,
        greedy: bool,
        rng: Uniforms | None = None,
    ) -> np.ndarray:
        """Legal actions [N, Spec.action_width], for fields [N, ...] and masks [N, byte].

        Sampling draws once from `rng`, with a row of numbers for each row.
        """
        return self.play(observations, packed_masks, greedy, rng)[0]

    def play(
        self,
        observations: Observations,
        packed_masks: np.ndarray,
        greedy: bool,
        rng: Uniforms | None = None,
        memory: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        """`act` for any policy, which also returns the next memory or None."""
        shape = len(packed_masks), self.spec.action_width
        if not len(packed_masks):
            return np.zeros(shape, self.spec.action_dtype), memory
        uniforms = None if greedy else (rng or np.random.default_rng()).random(shape)
        step = self._checked_run(self._played, observations, packed_masks, memory)
        return self.pick(step, uniforms), step.memory

    def step(
        self, observations: Observations, packed_masks: np.ndarray, memory: np.ndarray | None = None
    ) -> Step:
        return self._checked_run((*self._played, VALUES), observations, packed_masks, memory)

    def pick(self, step: Step, uniforms: np.ndarray | None = None) -> np.ndarray:
        """Actions: greedy ones, or those sampled by `uniforms` [N, Spec.action_width]."""
        spec, reals = self.spec, step.reals
        if reals is None:
            return choose_actions(spec, step.scores, uniforms)
        if uniforms is not None:
            uniforms, draws = np.split(uniforms, [len(spec.components)], axis=1)
            noise = map(NormalDist().inv_cdf, draws.clip(MIN_UNIFORM).ravel().tolist())
            reals = reals + step.deviations * np.fromiter(noise, float).reshape(draws.shape)
        return join_actions(spec, choose_actions(spec, step.scores, uniforms), reals)

    def evaluate(
        self, observations: Observations, packed_masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores and the values of a `Step`."""
        return self._checked_run(OUTPUTS, observations, packed_masks)[:2]

    def scores(self, observations: Observations, packed_masks: np.ndarray) -> np.ndarray:
        return self._checked_run((SCORES,), observations, packed_masks).scores

    def values(self, observations: Observations) -> np.ndarray:
        fields = self._checked(observations)
        try:
            return self.model.values(fields).reshape(len(next(iter(fields.values()))))
        except Exception as error:
            raise self._failed(error) from error

    def score_leaves(
        self, fields: Observations, packed_masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `envs.search.Evaluate`, which checks the answer itself."""
        pairs = legal_pairs(packed_masks) if self.model.sparse else ()
        try:
            scores, values = self.model.run(OUTPUTS, fields, *pairs)
        except Exception as error:
            raise self._failed(error) from error
        return scores, self.model.to_returns(values)

    def run(
        self,
        fields: Observations,
        legal: np.ndarray,
        memory: np.ndarray | None = None,
        outputs: tuple[str, ...] = (),
    ) -> Step:
        """For fields of the spec's types and unpacked masks. By default, what playing needs."""
        outputs = outputs or self._played
        try:
            if self.model.sparse:
                pairs = legal.ravel().nonzero()[0]
                rows, bits = np.zeros(len(pairs), np.int64), pairs
                if len(legal) > 1:
                    rows, bits = np.divmod(pairs, legal.shape[1])
                found = self.model.run(outputs, fields, rows, bits, memory)
                scores = np.empty(legal.shape, np.float32)
                scores.fill(ILLEGAL)
                scores.ravel()[pairs] = found[0]
            else:
                found = self.model.run(outputs, fields, NO_PAIRS, NO_PAIRS, memory)
                scores = np.where(legal, found[0].reshape(legal.shape), ILLEGAL)
        except Exception as error:  # onnxruntime's errors have no base class of their own.
            raise self._failed(error) from error
        if len(outputs) == 1:
            return Step(scores)
        by_name = dict(zip(outputs, found, strict=True))
        return Step(scores, *map(by_name.get, STEP_OUTPUTS[1:]))

    def all_files(self) -> Mapping[str, bytes]:
        """`files`, with policy.npz even where the export came without it."""
        if WEIGHTS_FILE in self.files:
            return self.files
        return pack_export(self.meta, self.model.data, self.weights())

    def weights(self) -> dict[str, np.ndarray]:
        import onnx

        tensors = onnx.load_from_string(self.model.data).graph.initializer
        return {each.name: onnx.numpy_helper.to_array(each).copy() for each in tensors}

    def refuse_memory(self, use: str) -> None:
        """For a `use` that scores positions with no episode behind them, as "The search" does."""
        if self.memory_size:
            raise SparringError(
                f"{use} cannot carry a policy's memory, and {self._origin} was trained with memory "
                "or frame_stack. Use a policy with neither, or let this one play by itself."
            )

    def _failed(self, error: Exception) -> SparringError:
        return SparringError(
            f"The policy in {self._origin} failed on this observation ({one_line(error)}). "
            "Use the env that it was trained on, or export it again."
        )

    def _checked_run(
        self,
        outputs: tuple[str, ...],
        observations: Observations,
        packed_masks: np.ndarray,
        memory: np.ndarray | None = None,
    ) -> Step:
        fields = self._checked(observations)
        wanted = (len(next(iter(fields.values()))), self.spec.mask_bytes)
        if packed_masks.shape != wanted or packed_masks.dtype != np.uint8:
            raise SparringError(
                f"The masks are {packed_masks.dtype} of shape {packed_masks.shape}. Pass uint8 of "
                f"shape {wanted}, from pack_masks."
            )
        if self.memory_size:
            if np.shape(memory) != (shape := (wanted[0], self.memory_size)):  # type: ignore[arg-type]
                given = "none" if memory is None else f"one of shape {np.shape(memory)}"
                raise SparringError(
                    f"The policy in {self._origin} takes a memory of shape {shape} with these "
                    f"observations, and got {given}. Pass step the memory that it last returned, "
                    "or zeros as an episode starts."
                )
            memory = np.asarray(memory, np.float32)
        found = self.run(fields, unpack_masks(packed_masks, self.spec.mask_bits), memory, outputs)
        if not found.scores.max(initial=0) < np.inf:
            raise SparringError(
                f"The policy in {self._origin} gave scores that are not finite. Check the "
                "observation for a NaN."
            )
        return found

    def _checked(self, observations: Observations) -> Observations:
        for name, box in self.spec.fields.items():
            found = np.shape(observations[name])[1:] if name in observations else "nothing"
            if found != box.shape:
                raise SparringError(
                    f"The policy in {self._origin} takes {name!r} of shape {box.shape}, and got "
                    f"{found}. Use the env that it was trained on."
                )
        return {
            name: cast_exactly(f"The field {name!r}", np.asarray(observations[name]), box.dtype)
            for name, box in self.spec.fields.items()
        }


class Field(msgspec.Struct):
    shape: list[Size]
    dtype: Literal[DTYPES]  # type: ignore[valid-type]


class Spaces(msgspec.Struct):
    observation: Literal["Box", "Dict"]
    fields: Annotated[dict[str, Field], msgspec.Meta(min_length=1)]
    action_shape: list[Size]
    components: list[Size]
    #: Pairs of a component and the earlier one that it depends on.
    depends_on: list[tuple[Count, Count]]
    action_groups: tuple[Size, ...] = ()
    #: The bounds of the continuous parts.
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()


class Returns(msgspec.Struct):
    mean: Number
    deviation: Number
    #: For a move, when the critic was last trained.
    discount: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


class Document(msgspec.Struct):
    """What policy.json says of a policy."""

    #: None for a user's own env.
    env_id: str | None
    options: dict[str, Any]
    spaces: Spaces
    #: For a user's own env: `Spec.translation`.
    translation: dict[str, Any] | None
    waits_above: float | None = None
    #: The settings that shape the network.
    network: dict[str, Any] | None = None
    #: What turns a value into a return.
    returns: Returns | None = None
    #: Whom the run was evaluated against.
    eval_opponent: str | None = None
    #: Whether it samples unless it is told otherwise, since greedy play could be exploited.
    samples: bool = False
    #: The width of the input `memory`, if it has one.
    memory_size: Count = 0


def describe_spaces(spec: Spec) -> dict[str, Any]:
    """What a network depends on in a Spec, as JSON. A policy fits the envs that have its own."""
    box = spec.continuous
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
        **({} if box is None else {"low": box.low.tolist(), "high": box.high.tolist()}),
    }


def describe_policy(spec: Spec, env_id: str | None = None) -> dict[str, Any]:
    """The least that a `Document` holds. `spec_of` is its inverse."""
    return {
        "env_id": env_id,
        "options": {},
        "spaces": describe_spaces(spec),
        "translation": spec.translation,
        **({"waits_above": spec.waits_above} if spec.waits_above else {}),
    }


def spec_of(meta: Mapping[str, Any]) -> Spec:
    document = convert(meta, Document, DOCUMENT_FILE)
    described, sizes = document.spaces, document.spaces.components
    if sum(math.prod(field.shape) for field in described.fields.values()) > MAX_SPACE_VALUES:
        raise ValueError(f"its observation is over the limit of {MAX_SPACE_VALUES:,} numbers")
    boxes = {name: _box(field) for name, field in described.fields.items()}
    if described.low:
        if not np.isfinite(as_float32(np.array([described.low, described.high]))).all():
            raise ValueError("its actions have no bounds")
        action_space = flat_action_space(sizes, described.low, described.high)
    elif described.action_shape:
        action_space = spaces.MultiDiscrete(np.reshape(sizes, described.action_shape))
    else:
        action_space = spaces.Discrete(sizes[0])
    try:
        spec = Spec(
            boxes[OBSERVATION] if described.observation == "Box" else spaces.Dict([*boxes.items()]),
            action_space,
            depends_on=dict(described.depends_on),
            translation=document.translation,
            action_groups=described.action_groups,
            waits_above=document.waits_above,
        )
    except SparringError as error:
        raise ValueError(error) from None
    is_ordered = all(early < late < len(sizes) for late, early in described.depends_on)
    if describe_spaces(spec) != meta["spaces"] or not is_ordered:
        raise ValueError("its spaces do not add up")
    if spec.mask_bits > MAX_SPACE_VALUES:
        raise ValueError(f"its mask is over the limit of {MAX_SPACE_VALUES:,} bits")
    if spec.translation is not None and not Translation.from_json(spec.translation).fits(spec):
        raise ValueError("its translation does not fit its spaces")
    return spec


def _box(field: Field) -> spaces.Box:
    """As wide as the type."""
    kind: Any = np.dtype(field.dtype)
    low, high = (-np.inf, np.inf) if kind.kind == "f" else (0, 1)
    if kind.kind in "iu":
        low, high = np.iinfo(kind).min, np.iinfo(kind).max
    return spaces.Box(low, high, field.shape, kind)
