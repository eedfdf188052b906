"""Until networks/build.py has switched."""

from training.games.slay import RUN

ARCHITECTURES, build_network = RUN.architectures, RUN.network
