"""The method, free of ComfyUI.

Pictures are float tensors in 0..1: `images` are [batch, height, width, channels], `masks` are
[batch, height, width], and a `grey` is one [height, width] picture with 1 for paper.
"""
