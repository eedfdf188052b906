"""Game environments. Importing this package registers every id with Gymnasium."""
