from envs.slay.picture import run_picture

__all__ = ["run_picture"]
