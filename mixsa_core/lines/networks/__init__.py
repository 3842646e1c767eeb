"""The detectors. Each takes RGB in 0..1 as [batch, 3, height, width] and gives a map in 0..1.

Their attribute names are the keys of the published weights.
"""
