"""Layers for a whole ensemble at once. The first axis of every tensor is the member."""

import torch
from torch import Tensor, nn


class MemberLinear(nn.Module):
    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        bound = gain / inputs**0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return _affine(x, self.weight, self.bias)


class MemberReader(MemberLinear):
    """Each member is blind to its own random share of the inputs, so that their errors differ."""

    sees: Tensor

    def __init__(
        self,
        members: int,
        inputs: int,
        outputs: int,
        blind: float,
        spared: int = 0,
        gain: float = 1.0,
    ) -> None:
        """Every member sees the last `spared` inputs, and the first member sees them all."""
        super().__init__(members, inputs, outputs, gain)
        sees = torch.rand(members, inputs, 1) >= blind
        sees[0] = sees[:, inputs - spared :] = True
        self.register_buffer("sees", sees.float())

    def forward(self, x: Tensor) -> Tensor:
        return _affine(x, self.weight * self.sees, self.bias)


class MemberGru(nn.Module):
    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.gates_from_input = MemberLinear(members, width, 2 * width)
        self.candidate_from_input = MemberLinear(members, width, width)
        bound = width**-0.5
        self.gates_from_state = nn.Parameter(
            torch.empty(members, width, 2 * width).uniform_(-bound, bound)
        )
        self.candidate_from_state = nn.Parameter(
            torch.empty(members, width, width).uniform_(-bound, bound)
        )

    def forward(self, x: Tensor) -> Tensor:
        """(member, time, batch, width) to (member, batch, time, width), from a state of zero."""
        states, state = [], torch.zeros_like(x[:, 0])
        steps = zip(
            self.gates_from_input(x).unbind(1), self.candidate_from_input(x).unbind(1), strict=True
        )
        for gates, candidate in steps:
            reset, update = (
                torch.baddbmm(gates, state, self.gates_from_state).sigmoid_().chunk(2, -1)
            )
            candidate = torch.baddbmm(candidate, reset * state, self.candidate_from_state).tanh_()
            state = torch.lerp(state, candidate, update)
            states.append(state)
        return torch.stack(states, dim=2)


def _affine(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """(member or 1, ..., inputs) to (member, ..., outputs)."""
    rows = x.flatten(1, -2).expand(len(weight), -1, -1)
    return torch.baddbmm(bias, rows, weight).unflatten(1, x.shape[1:-1])
