"""What the learner and its training process say to each other."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from envs.spec import Spec
from training.rounds.experience import Experience
from training.rounds.settings import RoundSettings


@dataclass(frozen=True)
class Model:
    """All that a pass changes. It is never changed in place, so a dropped pass leaves no trace."""

    #: An export's files, by name.
    export: dict[str, bytes]
    #: Adam's state, which is empty before the first pass.
    optimizer: dict[str, np.ndarray]


@dataclass(frozen=True)
class Start:
    spec: Spec
    env_id: str | None
    settings: RoundSettings
    #: None for random weights.
    model: Model | None
    #: What to call the model in an error.
    origin: str


@dataclass(frozen=True)
class Job:
    round: int
    model: Model
    experience: Experience


@dataclass(frozen=True)
class Passed:
    """The answer to a `Job`, or with round 0 to the `Start`. A stale job gets none."""

    round: int
    #: None if it failed.
    model: Model | None
    figures: dict[str, float]
    failure: str = ""
