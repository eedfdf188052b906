"""The CommunicationMod bot: `harnesses.slay` and two agents. It runs on Python 3.7."""
