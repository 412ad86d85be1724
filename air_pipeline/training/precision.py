"""Mixed precision. It is bfloat16, whose range is float32's, so no loss has to be scaled."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device is a card that computes in bfloat16, as all have since Ampere."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


def mixed_precision(device: torch.device, enabled: bool) -> AbstractContextManager[object]:
    """Within this, matrix products are in bfloat16, or in their operands' own precision."""
    is_on = torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type)
    if enabled == is_on:
        return nullcontext()
    # A cached copy of a weight would add its gradients up in bfloat16.
    return torch.autocast(device.type, torch.bfloat16, enabled, cache_enabled=False)


def widened(tensor: Tensor) -> Tensor:
    """In at least float32, for the arithmetic that bfloat16 would spoil."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))
