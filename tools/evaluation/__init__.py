"""Scores sketches against artists' own, and shows that a concept is learnt."""
