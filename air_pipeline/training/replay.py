"""A loss and its gradients in one launch, for networks that are thousands of small operations."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from air_pipeline.progress import console
from air_pipeline.training.recorder import Recorder
from air_pipeline.windows.inputs import Inputs

WARM_UP_STEPS = 3  # of each shape, run as usual, in which CUDA's libraries set themselves up
MAX_GRAPHS = 4  # a pass has two sizes of batch, and a curriculum leaves old shapes behind
TOLERANCE = 1e-3  # a GPU adds in no fixed order

Argument = Tensor | Inputs[Tensor]
Loss = Callable[..., Tensor]


@dataclass(frozen=True)
class Result:
    loss: Tensor
    weights: list[Tensor]  # those that the loss depends on
    gradients: Tensor  # theirs, end to end

    def agrees_with(self, other: "Result") -> bool:
        pairs = [(self.loss, other.loss), (self.gradients, other.gradients)]
        return all((ours - theirs).norm() <= TOLERANCE * theirs.norm() for ours, theirs in pairs)


@dataclass(frozen=True)
class Graph:
    """A recording reads and writes the same memory every time."""

    arguments: list[Argument]
    result: Result
    launch: Callable[[], None]

    def __call__(self, arguments: Sequence[Argument]) -> Result:
        for ours, given in zip(_tensors(self.arguments), _tensors(arguments), strict=True):
            ours.copy_(given)
        self.launch()
        return self.result


class Replay:
    """`replay(loss, *arguments)` is `loss(*arguments)`, from a recording once the shapes recur.

    The loss must depend only on its arguments, the module's tensors and torch's random numbers.
    A recording is used only if, on a batch that it was not made with, it gives what the loss
    itself gives. Otherwise the training goes on without graphs.
    """

    def __init__(self, module: nn.Module, recorder: Recorder) -> None:
        self.weights = [weight for weight in module.parameters() if weight.requires_grad]
        self.recorder = recorder
        self.graphs: dict[Hashable, Graph] = {}
        self.seen: Counter[Hashable] = Counter()
        self.has_failed = False

    def __call__(self, loss: Loss, *arguments: Argument) -> Tensor:
        key = (loss, *((tensor.shape, tensor.dtype) for tensor in _tensors(arguments)))
        self.seen[key] += 1
        if self.seen[key] == WARM_UP_STEPS + 1 and not self.has_failed and self.recorder.has_room():
            try:
                self.graphs[key] = self._record(loss, arguments)
            except RuntimeError as error:
                self.has_failed = True
                console.print(f"  Training without CUDA graphs: {str(error).splitlines()[0]}")
                self.graphs.clear()
            if len(self.graphs) > MAX_GRAPHS:
                del self.graphs[next(iter(self.graphs))]
        if key not in self.graphs:
            return loss(*arguments)
        result = self.graphs[key](arguments)
        return _Differentiated.apply(result, *result.weights)

    def _record(self, loss: Loss, arguments: Sequence[Argument]) -> Graph:
        # A wait would break the recording off halfway, so any is found out first.
        with self.recorder.trial(), self.recorder.without_waiting():
            expected = self._differentiate(loss, arguments)
        blanks = [_mapped(argument, torch.zeros_like) for argument in arguments]
        with self.recorder.trial():
            graph = Graph(blanks, *self.recorder.record(lambda: self._differentiate(loss, blanks)))
        with self.recorder.trial():
            if not graph(arguments).agrees_with(expected):
                raise RuntimeError("the recorded step differs from the step itself")
        return graph

    def _differentiate(self, loss: Loss, arguments: Sequence[Argument]) -> Result:
        value = loss(*arguments)
        gradients = torch.autograd.grad(value, self.weights, allow_unused=True)
        used = [(w, g) for w, g in zip(self.weights, gradients, strict=True) if g is not None]
        return Result(
            value.detach(), [w for w, _ in used], torch.cat([g.flatten() for _, g in used])
        )


class _Differentiated(torch.autograd.Function):
    """A loss whose gradients are known already. Both are copied out of the graph's memory."""

    @staticmethod
    def forward(ctx: Any, result: Result, *weights: Tensor) -> Tensor:
        ctx.gradients, ctx.shapes = result.gradients.clone(), [weight.shape for weight in weights]
        return result.loss.clone()

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        parts = (d_loss * ctx.gradients).split([shape.numel() for shape in ctx.shapes])
        return None, *(part.view(shape) for part, shape in zip(parts, ctx.shapes, strict=True))


def _mapped(argument: Argument, convert: Callable[[Tensor], Any]) -> Any:
    return convert(argument) if isinstance(argument, Tensor) else argument.map(convert)


def _tensors(arguments: Sequence[Argument]) -> list[Tensor]:
    found: list[Tensor] = []
    for argument in arguments:
        _mapped(argument, found.append)
    return found
