"""Finding a photo's lines and its subject."""
