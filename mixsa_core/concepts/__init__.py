"""After CustomSketching (Xiao and Fu, 2024): learn a subject from photos and their sketches."""
