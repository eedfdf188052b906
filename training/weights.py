"""Moves weights between a trainer and what is stored: a checkpoint's tensors, or an export."""

from __future__ import annotations

import torch
from safetensors import SafetensorError
from safetensors.torch import load

from envs.errors import SparringError
from envs.stored import Damaged, read_file
from training.export.exporter import CHECKED_POSITIONS, Exporter
from training.initial import NETWORK_SETTINGS, Initial
from training.runs import checkpoints
from training.runs.folder import Checkpoint
from training.settings.stored import to_json
from training.trainer import Trainer


def make_exporter(trainer: Trainer) -> Exporter:
    settings, model = trainer.settings, trainer.model
    return Exporter(
        model.network,
        trainer.spec,
        settings.env if isinstance(settings.env, str) else None,
        positions=model.positions(CHECKED_POSITIONS),
        shape={name: to_json(getattr(settings, name)) for name in NETWORK_SETTINGS},
        scale=model.policy.scale,
    )


def take_weights(initial: Initial, trainer: Trainer, exporter: Exporter) -> None:
    """Gives the trainer the network and the scale of the returns that `initial` has."""
    initial.check_spaces(trainer.spec)
    if isinstance(initial.weights, Checkpoint):
        trainer.load_weights(read_tensors(initial.weights), initial.name)
    else:
        exporter.load(initial.weights, initial.name)


def read_tensors(checkpoint: Checkpoint) -> dict[str, torch.Tensor]:
    path = checkpoint.path / checkpoints.TENSORS
    try:
        return load(read_file(path, checkpoints.MAX_TENSOR_BYTES))
    except Damaged as fault:
        raise SparringError(f"{fault}. Use another checkpoint.") from None
    # The library looks a type's name up in a table, which lacks some that the format has.
    except (SafetensorError, KeyError) as error:
        raise SparringError(f"{path} is not safetensors ({error}). Use another one.") from None
