"""A Python environment, a real ComfyUI, its page, and models to run in it."""
