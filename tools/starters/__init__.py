"""The starter references: one still life, drawn by our own code in four media."""
