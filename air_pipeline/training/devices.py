"""Choosing where torch runs, and keeping trainings off each other's cards."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch import Tensor

from air_pipeline.errors import Unsupported, UserError
from air_pipeline.progress import console

LESS_MEMORY = "lower training.batch_size in its settings, or use fewer stations"
MAX_PINNED_BYTES = 2**24  # torch keeps pinned memory for reuse, which a whole panel would waste
SECONDS_BETWEEN_TRIES = 0.5

# Vanishing gradients would otherwise slow a CPU down. Worker threads inherit the setting only if
# it is made before they start.
torch.set_flush_denormal(True)


def choose_device() -> torch.device:
    """`AIR_PIPELINE_DEVICE` if it is set, else the first available of CUDA, MPS and the CPU."""
    if name := os.environ.get("AIR_PIPELINE_DEVICE"):
        try:
            return torch.empty(0, device=name).device
        except (RuntimeError, AssertionError) as error:
            raise UserError(
                f"AIR_PIPELINE_DEVICE is {name!r}, which torch cannot use here. "
                "Unset it to choose automatically."
            ) from error
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """The array on the device. A batch's worth goes to a GPU without waiting for its queue."""
    tensor = torch.as_tensor(array)
    if device.type == "cuda" and tensor.nbytes <= MAX_PINNED_BYTES:
        return tensor.contiguous().pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


@cache
def constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    """Python's numbers as a tensor. Made anew in each step, it would stop a GPU every time."""
    return torch.tensor(values, device=device)


@contextmanager
def own_card(device: torch.device, label: str) -> Iterator[torch.device]:
    """The device to train on. On CUDA, that is a card on which no other training runs.

    The work goes to a stream of its own, as a CUDA graph cannot be recorded on the default one.
    """
    if device.type != "cuda":
        yield device
        return
    with free_card(label) as card, torch.cuda.device(card):
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(stream):
                yield card
        except torch.OutOfMemoryError as error:
            raise Unsupported(f"it ran out of memory on the GPU; {LESS_MEMORY}") from error
        finally:
            stream.synchronize()
            torch.cuda.empty_cache()


@contextmanager
def free_card(label: str) -> Iterator[torch.device]:
    """Hold the lock of the first free card, waiting if none is. A process that dies lets go."""
    named = torch.device(os.environ.get("AIR_PIPELINE_DEVICE") or "cuda").index
    indices = range(torch.cuda.device_count()) if named is None else [named]
    index, lock = _first_free({index: _lock(index) for index in indices}, label)
    try:
        yield torch.device("cuda", index)
    finally:
        lock.release()


def _first_free(locks: dict[int, FileLock], label: str) -> tuple[int, FileLock]:
    has_waited = False
    while True:
        for index, lock in locks.items():
            with suppress(Timeout):
                lock.acquire(blocking=False)
                return index, lock
        if not has_waited:
            console.print(f"  {label}: waiting for a free GPU")
        has_waited = True
        time.sleep(SECONDS_BETWEEN_TRIES)


def _lock(index: int) -> FileLock:
    """Named by the card's UUID, as CUDA_VISIBLE_DEVICES renumbers cards for each process."""
    user = os.getuid() if hasattr(os, "getuid") else ""  # filelock refuses another user's file
    name = f"air-pipeline-{user}-gpu-{torch.cuda.get_device_properties(index).uuid}.lock"
    return FileLock(Path(tempfile.gettempdir()) / name)
