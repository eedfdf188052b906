"""Stand-ins for the training process, which run the real passes in this one."""

import queue
import threading
import time

from training.rounds.passes import Passes, train_forever
from training.rounds.process import Result, Start
from training.rounds.settings import RoundSettings

#: With no discount, a few rounds are enough to learn a toy.
SETTINGS = RoundSettings(lr=3e-3, gae_gamma=0)
_passes = {}


class SteppedTrainer:
    """Trains when it is told to. All with one spec share a network, since tracing one is slow."""

    def __init__(self, start, listener):
        self.listener, self.jobs = listener, queue.SimpleQueue()
        key = start.spec.describe()
        if key not in _passes:
            passes = Passes(Start(start.spec, start.env_id, SETTINGS, None, "a test"))
            _passes[key] = passes, passes.model()
        self.passes, random_weights = _passes[key]
        listener(Result(0, start.model or random_weights, {}))

    def submit(self, job):
        self.jobs.put(job)

    def next_job(self):
        return self.jobs.get(timeout=60)

    def finish(self, job):
        self.listener(passed := self.passes.run(job, stale=lambda: False))
        return passed

    def close(self):
        pass


class EagerTrainer(SteppedTrainer):
    """Trains on each job as it comes, and keeps it for the test to read."""

    def submit(self, job):
        super().submit(job)
        self.finish(job)


class ThreadTrainer(SteppedTrainer):
    """Trains in the background, and drops stale jobs, as the process does."""

    def __init__(self, start, listener):
        super().__init__(start, listener)
        threading.Thread(
            target=train_forever, args=(self.passes, self.jobs, listener), daemon=True
        ).start()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


def jobs_of(learner):
    jobs = learner._trainer.jobs
    return [jobs.get() for _ in range(jobs.qsize())]
