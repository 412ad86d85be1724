"""Refusing a network that is too large for a model, before anything large is allocated."""

import os
from pathlib import Path

import torch

from air_pipeline.errors import Unsupported
from air_pipeline.training.devices import LESS_MEMORY

BYTES_PER_VALUE = 4
HEADROOM = 2.0  # for gradients in flight, the allocator's slack and the rest of the process
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
ASSUMED_BYTES = 16e9  # where the system does not say


def require_memory(values: float, stations: int, device: torch.device, is_loaded: bool) -> None:
    """Raise `Unsupported` unless so many numbers fit. A loaded model only has to forecast."""
    needed, present = values * BYTES_PER_VALUE * HEADROOM, memory_bytes(device)
    if needed > present:
        work = "forecast" if is_loaded else "train on"
        remedy = "use a larger one" if is_loaded else LESS_MEMORY
        raise Unsupported(
            f"it needs about {needed / 1e9:,.1f} GB to {work} {stations:,} stations, and this "
            f"{'GPU' if device.type == 'cuda' else 'machine'} has {present / 1e9:,.1f} GB; {remedy}"
        )


def memory_bytes(device: torch.device) -> float:
    """All the memory of the device, not what is free now, so that the answer does not vary."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    if not hasattr(os, "sysconf"):
        return ASSUMED_BYTES
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    return min(physical, int(limit)) if limit.isdigit() else physical
