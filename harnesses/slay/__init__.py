"""Slay the Spire through CommunicationMod.

Everything but `server` runs on Python 3.7, which is all that Steam's Linux runtime has, and needs
only its standard library.
"""
