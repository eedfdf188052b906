"""Pictures of fights, and of the screens between them."""
