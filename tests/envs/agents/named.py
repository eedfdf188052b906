"""Agents for the toy envs, for tests to name as `module:function`."""

import os
import time

NOT_A_FUNCTION = 5


def perfect(observation, mask):
    print("thinking")
    return observation["observation"] % 3 or 1


def fragile(observation, mask):
    """It goes wrong in another way for each number of sticks."""
    sticks = observation["observation"]
    if sticks == 9:
        os._exit(4)
    if sticks == 8:
        time.sleep(600)
    return {7: lambda: 1 // 0, 6: lambda: "two"}.get(sticks, lambda: 1)()


class Strider:
    def act(self, observation, mask, rng):
        return 2


strider = Strider()


def show_shape(observation, mask):
    raise ValueError(observation.shape)


def sleeper(observation, mask):
    time.sleep(600)


def divider(observation, mask):
    return 1 // 0
