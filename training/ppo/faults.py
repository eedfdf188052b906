from training.ppo.interface import StepFault

__all__ = ["StepFault"]
