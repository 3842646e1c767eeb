"""The mixture of self-attention in Stable Diffusion, and its solvers."""
