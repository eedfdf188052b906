"""Which weights a learner starts from."""

from __future__ import annotations

from dataclasses import dataclass

from envs.agents.exported import ExportedPolicy, describe_spaces
from envs.agents.loading import load_agent
from envs.agents.policies import ExportBot
from envs.errors import SparringError
from envs.paths import expand_home
from envs.registry import check_version
from envs.spec import Spec
from envs.stored import Damaged
from training.rounds import store
from training.rounds.jobs import Model
from training.rounds.store import Progress, Store
from training.runs.atomic import standing

RANDOM_WEIGHTS = "random weights"


@dataclass(frozen=True)
class Beginning:
    #: None for random weights.
    model: Model | None
    progress: Progress
    origin: str


def find_beginning(
    saves: Store, spec: Spec, env_id: str | None, init_from: str | None, rollback: int | None
) -> Beginning:
    if found := saves.load() if rollback is None else saves.checkpoint(rollback):
        saved, path = found
        beginning = Beginning(saved.model, saved.progress, str(path))
    elif init_from is not None:
        beginning = Beginning(initial_model(init_from, env_id), Progress(), init_from)
    else:
        return Beginning(None, Progress(), RANDOM_WEIGHTS)
    assert beginning.model
    check_fit(beginning.model, beginning.origin, spec, env_id)
    return beginning


def check_fit(model: Model, origin: str, spec: Spec, env_id: str | None) -> None:
    policy = ExportedPolicy(model.export, origin)
    check_version(origin, policy.meta["env_id"], env_id)
    theirs = policy.spec
    if describe_spaces(theirs) != describe_spaces(spec):
        raise SparringError(
            f"{origin} holds weights for {theirs.describe()}, but this game has "
            f"{spec.describe()}. Use weights of this game, or a new folder."
        )


def initial_model(name: str, env_id: str | None) -> Model:
    """`name` is `pretrained`, a run, a checkpoint, an export, or another learner's folder."""
    path = expand_home(name)
    for folder in (path, standing(path / store.LATEST)) if name else ():
        if (folder / store.MANIFEST).exists():
            try:
                return Model(store.read(folder).model.export, {})
            except Damaged as damage:
                raise SparringError(f"{damage}. Start from other weights.") from None
    bot = None if path.suffix.lower() == ".zip" else load_agent(name, env=env_id)
    if not isinstance(bot, ExportBot):
        raise SparringError(
            f"{name} has no weights to start from. Use pretrained, a run or an export."
        )
    return Model(dict(bot.policy.files), {})
