"""What the concept tests share."""

import torch

BRIEFLY = {"token_steps": 1, "joint_steps": 1, "batch_size": 2}


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[key], other[key]) for key in one)
