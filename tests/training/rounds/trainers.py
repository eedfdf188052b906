"""Stand-ins for the training process, which run the real passes in this one."""

import threading
import time

from training.rounds.passes import Passes
from training.rounds.process import Start
from training.rounds.settings import RoundSettings

#: With no discount, a few rounds are enough to learn a toy.
SETTINGS = RoundSettings(lr=3e-3, gae_gamma=0)
_passes = {}


class LocalTrainer:
    """Drops stale passes, as the process does. All with one spec share a network, for speed."""

    def __init__(self, start):
        key = start.spec.describe()
        if key not in _passes:
            passes = Passes(Start(start.spec, start.env_id, SETTINGS, None, "a test"))
            _passes[key] = passes, passes.model()
        self.passes, random_weights = _passes[key]
        self.first_model = lambda: start.model or random_weights
        self.jobs = []

    def run(self, job, stale):
        self.jobs.append(job)
        return self.passes.run(job, stale)

    def close(self):
        pass


class EagerTrainer(LocalTrainer):
    """Finishes every pass, however soon the next round ends."""

    def run(self, job, stale):
        return super().run(job, stale=lambda: False)


class HeldTrainer(LocalTrainer):
    """Starts no pass until it is released."""

    def __init__(self, start):
        super().__init__(start)
        self.released = threading.Event()

    def run(self, job, stale):
        wait_until(lambda: self.released.is_set() or stale())
        return super().run(job, stale)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


def jobs_of(learner):
    return learner._trainer.jobs
