"""A pretend GPU. It computes on the CPU, and refuses what CUDA and MPS refuse."""

import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_flatten, tree_map

DEVICE = torch.device("mps")
INDEXING = (torch.Tensor.__getitem__, torch.Tensor.__setitem__)


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl


def is_there(value):
    if isinstance(value, str | torch.device):
        return str(value).startswith(DEVICE.type)
    return isinstance(value, OnDevice)


def placed(value, there):
    if not isinstance(value, torch.Tensor) or is_there(value) == there:
        return value
    if there and value.dtype == torch.float64:
        raise TypeError("MPS has no float64")
    return value.as_subclass(OnDevice if there else torch.Tensor)


class SecondDevice(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.ran = set()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        values = tree_flatten((args, kwargs or {}))[0]
        there = any(map(is_there, values))
        if func == torch.Tensor.device.__get__ and there:
            return DEVICE
        if func is torch.Tensor.cpu:
            there = False
        elif func is torch.Tensor.to:
            goals = [v for v in values[1:] if isinstance(v, str | torch.device | torch.Tensor)]
            there = is_there(goals[0] if goals else values[0])
        elif there:
            self._check(func, args, kwargs or {}, values)
        args, kwargs = tree_map(
            lambda v: "cpu" if is_there(v) and not torch.is_tensor(v) else v, (args, kwargs or {})
        )
        result = func(*args, **kwargs)
        if isinstance(result, torch.Size):
            return result
        return tree_map(lambda value: placed(value, there), result)

    def _check(self, func, args, kwargs, values):
        self.ran.add(func.__name__)
        if func is torch.Tensor.numpy:
            raise TypeError("A tensor on the device is not in main memory")
        here = [v for v in values if torch.is_tensor(v) and v.ndim and not is_there(v)]
        if here and not (func in INDEXING and is_there(args[0])) and func.__name__ != "copy_":
            raise RuntimeError(f"{func.__name__} got tensors on two devices")
        if func is F.interpolate and kwargs.get("mode") == "area":
            size = kwargs.get("size") or args[1]
            if any(max(a, b) % min(a, b) for a, b in zip(args[0].shape[2:], size, strict=True)):
                raise RuntimeError("MPS pools adaptively only where the sizes divide")
