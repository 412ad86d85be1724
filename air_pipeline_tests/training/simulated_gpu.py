"""What a GPU would make of a training, as far as a CPU can tell."""

from contextlib import contextmanager

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


@contextmanager
def host_waits(device):
    """Lists the operations at which the host would wait, if `device` were a GPU."""
    found = []
    with _Transfers(device, found), _Uploads(found):
        yield found


class _Transfers(TorchDispatchMode):
    def __init__(self, device, found):
        super().__init__()
        self.device, self.found = device, found

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        given = _tensors((args, kwargs))
        reads_back = operation in (aten._local_scalar_dense.default, aten.nonzero.default)
        masks = operation is aten.index.Tensor and any(t.dtype == torch.bool for t in given[1:])
        if (reads_back or masks) and given[0].device.type == self.device:
            self.found.append(str(operation))
        result = operation(*args, **(kwargs or {}))
        if len({tensor.device for tensor in given + _tensors(result) if tensor.dim()}) > 1:
            self.found.append(f"{operation} across devices")
        return result


class _Uploads(TorchFunctionMode):
    """Python's and NumPy's values reach the meta device without any operation being dispatched."""

    def __init__(self, found):
        super().__init__()
        self.found = found

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, name = function(*args, **(kwargs or {})), function.__name__
        if name in ("__getitem__", "__setitem__"):
            indices = args[1] if isinstance(args[1], tuple) else [args[1]]
            if args[0].is_meta and any(isinstance(index, list | np.ndarray) for index in indices):
                self.found.append(f"{name} with indices on the host")
        elif name in ("tensor", "as_tensor", "new_tensor") and result.is_meta:
            self.found.append(name)
        return result


class _Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        given = tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs or {}))
        result = operation(*args, **(kwargs or {}))
        self.steps.append((operation, *given, [tensor.detach() for tensor in _tensors(result)]))
        return result

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, outputs in self.steps:
            if operation.is_view or torch.Tag.inplace_view in operation.tags:
                continue
            for output, value in zip(outputs, _tensors(operation(*args, **kwargs)), strict=True):
                if output.data_ptr() != value.data_ptr():
                    output.copy_(value)


class TapeRecorder:
    """Like a CUDA graph, it repeats the same operations on the same memory, and runs no Python."""

    def __init__(self):
        self.recordings = self.launches = 0

    def has_room(self):
        return True

    def record(self, work):
        self.recordings += 1
        with _Tape() as tape:
            result = work()

        def launch():
            self.launches += 1
            tape.replay()

        return result, launch

    def trial(self):
        return torch.random.fork_rng([])

    @contextmanager
    def without_waiting(self):
        with host_waits("cpu") as waits:
            yield
        if waits:
            raise RuntimeError("called a synchronizing CUDA operation")
