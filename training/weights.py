"""Use Trainer.exporter, Trainer.start_from and Checkpoint.read_tensors."""

from typing import Any


def make_exporter(trainer: Any) -> Any:
    return trainer.exporter


def take_weights(initial: Any, trainer: Any, exporter: Any) -> None:
    trainer.start_from(initial)


def read_tensors(checkpoint: Any) -> Any:
    return checkpoint.read_tensors()
