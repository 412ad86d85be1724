"""Recording work as a CUDA graph. All that `replay.py` knows of CUDA is here."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

import torch

T = TypeVar("T")

MAX_SHARE_IN_USE = 1 / 3  # of the card's memory; graphs hold a second copy of a step's tensors


class Recorder:
    """Records on the current stream, which must not be the default one."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.pool = torch.cuda.graph_pool_handle()

    def has_room(self) -> bool:
        total = torch.cuda.get_device_properties(self.device).total_memory
        return torch.cuda.memory_reserved(self.device) < MAX_SHARE_IN_USE * total

    def record(self, work: Callable[[], T]) -> tuple[T, Callable[[], None]]:
        """The tensors that `work` returns, and a function that computes them anew.

        The graphs share their memory, so a result lasts only until any of them runs again.
        """
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        with torch.cuda.graph(graph, self.pool, stream, capture_error_mode="thread_local"):
            result = work()
        return result, graph.replay

    def trial(self) -> AbstractContextManager[object]:
        """Random numbers that are drawn within this will be drawn again."""
        return torch.random.fork_rng([self.device], device_type="cuda")

    def without_waiting(self) -> AbstractContextManager[object]:
        return host_waits_forbidden()


def recorder_for(device: torch.device) -> Recorder | None:
    return Recorder(device) if device.type == "cuda" else None


@contextmanager
def host_waits_forbidden() -> Iterator[None]:
    """Within this, an operation that makes the host wait for a GPU raises `RuntimeError`."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Synchronization debug mode is a prototype")
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)
