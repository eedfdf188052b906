"""The CommunicationMod bot. Every module here runs on Python 3.7, with NumPy at most."""
