"""How matrix products are computed.

Mixed precision is bfloat16, whose range is float32's, so no loss has to be scaled.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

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


@contextmanager
def onednn_products(enabled: bool) -> Iterator[None]:
    """Float32 products by oneDNN, which on a recent AMD processor is twice as fast as MKL.

    torch goes to oneDNN only if that may round to bfloat16. It does so with AMX, and not without.
    """
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, processor = matmul.fp32_precision, torch.cpu.get_capabilities()
    if enabled and processor.get("avx512_bf16") and not processor.get("amx_bf16"):
        matmul.fp32_precision = "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = before


def widened(tensor: Tensor) -> Tensor:
    """In at least float32, for the arithmetic that bfloat16 would spoil."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))
