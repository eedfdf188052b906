"""Pictures of games: a scene of plain shapes, which Pillow or a browser's canvas draws."""

from envs.pictures.scene import Picture

__all__ = ["Picture"]
