"""Slay the Spire, for the Ironclad."""
