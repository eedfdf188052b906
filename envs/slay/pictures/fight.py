from envs.slay.picture import fight_picture

__all__ = ["fight_picture"]
