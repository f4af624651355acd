"""A stand-in for a GPU, so that CI notices what would crash on one.

Its tensors say that they are on the `meta` device, and compute on the CPU. Like CUDA's, they refuse
to meet a CPU tensor or to become NumPy arrays.
"""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

aten = torch.ops.aten
DEVICE = torch.device("meta")
# CUDA takes indices and copies from the CPU as well.
MAY_MIX = {aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_, aten.copy_}


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, local):
        result = torch.Tensor._make_wrapper_subclass(
            cls, local.shape, local.stride(), dtype=local.dtype, device=DEVICE
        )
        result.local = local
        return result

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return _dispatch(function, args, kwargs or {})

    def numpy(self, force=False):
        if not force:
            raise TypeError("Cannot convert a tensor of the second device to NumPy.")
        return self.local.numpy(force=True).copy()

    def tolist(self):
        return self.local.tolist()

    def __repr__(self):
        return f"Remote({self.local})"


def _dispatch(function, args, kwargs):
    tensors = [part for part in tree_leaves((args, kwargs)) if isinstance(part, torch.Tensor)]
    remote = [part for part in tensors if isinstance(part, Remote)]
    if remote and any(part.dim() > 0 and not isinstance(part, Remote) for part in tensors):
        packet = function.overloadpacket
        if packet is not aten.copy_ and not (packet in MAY_MIX and isinstance(args[0], Remote)):
            raise RuntimeError(f"{function} got tensors of two devices.")
    asked = kwargs.get("device")
    stays = bool(remote) if asked is None else torch.device(asked) == DEVICE
    if asked is not None:
        kwargs = {**kwargs, "device": "cpu"}
    args, kwargs = tree_map(lambda t: t.local if isinstance(t, Remote) else t, (args, kwargs))
    owners = {id(part.local): part for part in remote}
    with torch._C.DisableTorchFunction():
        result = function(*args, **kwargs)

    def wrapped(part):
        if not (stays and isinstance(part, torch.Tensor)):
            return part
        return owners[id(part)] if id(part) in owners else Remote(part)

    return tree_map(wrapped, result)


class _Mode(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return _dispatch(function, args, kwargs or {})


def _with_data(factory):
    """PyTorch drops the data of a tensor that is made on `meta`, before any mode sees it."""

    def make(*args, device=None, **kwargs):
        if torch.device(device or torch.empty(0).device) != DEVICE:
            return factory(*args, device=device, **kwargs)
        args = [part.local if isinstance(part, Remote) else part for part in args]
        with torch._C._DisableTorchDispatch():
            return Remote(factory(*args, device="cpu", **kwargs))

    return make


@contextmanager
def second_device():
    with (
        torch.device(DEVICE),
        _Mode(),
        patch.object(torch, "tensor", _with_data(torch.tensor)),
        patch.object(torch, "as_tensor", _with_data(torch.as_tensor)),
    ):
        yield
