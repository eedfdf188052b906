"""Games that are recorded, stored, played back and watched."""
