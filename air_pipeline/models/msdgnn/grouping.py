"""The station grouping module: up from stations to groups, among groups, and down again.

Activations are (station or group, batch, time, channel).
"""

import torch
from torch import Tensor, nn

CALENDAR_FEATURES = 6


class Assignment(nn.Module):
    """S, the (station, group) soft assignment. Each row sums to 1.

    The logits are stored divided by `rate`, so that Adam moves them `rate` times as fast.
    """

    def __init__(self, stations: int, groups: int, rate: float) -> None:
        super().__init__()
        self.rate = rate
        logits = nn.init.xavier_uniform_(torch.empty(stations, groups)) / rate
        # One group leaves nothing to learn.
        self.logits = nn.Parameter(logits) if groups > 1 else nn.Buffer(logits)

    def forward(self) -> Tensor:
        return (self.rate * self.logits).softmax(dim=1)


class PairLayer(nn.Module):
    """ReLU(W·[H_i, H_j, extra] + b) for all pairs, with each H projected once and not per pair.

    What reads the result starts with a linear map, which serves as this MLP's output layer.
    """

    def __init__(self, width: int, extra: int) -> None:
        super().__init__()
        self.receiver = nn.Linear(width, width)
        self.sender = nn.Linear(width, width, bias=False)
        self.extra = nn.Linear(extra, width, bias=False) if extra else None

    def forward(self, h: Tensor, extra: Tensor) -> Tensor:
        """From (group, batch, time, width) to (receiver, sender, batch, time, width)."""
        pairs = self.receiver(h)[:, None] + self.sender(h)
        if self.extra is not None:
            pairs += self.extra(extra)
        return pairs.relu_()


class Update(nn.Module):
    """H′ = H + MLP(H, r)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = nn.Linear(width, width)
        self.received = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width)

    def forward(self, h: Tensor, received: Tensor) -> Tensor:
        rows = h.flatten(0, -2)  # autograd works in place on a matrix, but copies a view
        hidden = self.own(rows).addmm_(received.flatten(0, -2), self.received.weight.T).relu_()
        return self.output(hidden).add_(rows).view_as(h)


class GroupLayer(nn.Module):
    """One round of messages among groups: r_i = Σ_j MLP(H_i, H_j, T_ij)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.message = PairLayer(width, width)
        self.update = Update(width)

    def forward(self, h: Tensor, edges: Tensor) -> Tensor:
        return self.update(h, self.message(h, edges).sum(dim=1))


class StationLayer(nn.Module):
    """One round of messages among stations: r_i is the mean of MLP(X_j) over i's neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.message = nn.Linear(width, width)
        self.update = Update(width)

    def forward(self, x: Tensor, neighbours: Tensor) -> Tensor:
        sent = self.message(x.flatten(0, -2)).relu_()
        return self.update(x, _mixed(neighbours, sent.view_as(x)))


class StationGrouping(nn.Module):
    def __init__(self, channels: int, width: int, layers: int, calendar: bool) -> None:
        super().__init__()
        self.embed = nn.Linear(channels, width)
        self.edges = PairLayer(width, CALENDAR_FEATURES * calendar)
        self.group_layers = nn.ModuleList(GroupLayer(width) for _ in range(layers))
        self.station_layers = nn.ModuleList(StationLayer(width) for _ in range(layers))

    def forward(
        self, x: Tensor, calendar: Tensor, assignment: Tensor, neighbours: Tensor
    ) -> Tensor:
        """`calendar` is (batch, time, 6), and the rows of `neighbours` average over them."""
        x = self.embed(x)
        h = _mixed((assignment / assignment.sum(dim=0)).T, x)  # H = SᵀX, as a weighted mean
        edges = self.edges(h, calendar)  # T_ij
        for layer in self.group_layers:
            h = layer(h, edges)
        x = x + _mixed(assignment, h)
        for layer in self.station_layers:
            x = layer(x, neighbours)
        return x


def _mixed(matrix: Tensor, x: Tensor) -> Tensor:
    """`matrix` applied to the station or group axis."""
    return (matrix @ x.flatten(1)).unflatten(1, x.shape[1:])
