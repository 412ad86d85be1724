"""The attention enhancement module. Activations are (station, batch, time, channel)."""

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from air_pipeline.models.msdgnn.narrow_heads import attend_narrowly

NARROW = 512  # stations times a head's width; up to here, a CPU's fused kernel is the slower


class StationAttention(nn.Module):
    """Multi-head self-attention across the stations of each time step, with a residual."""

    def __init__(self, channels: int, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(channels, width, bias=False)
        self.key = nn.Linear(channels, width, bias=False)
        self.value = nn.Linear(channels, width, bias=False)
        self.output = nn.Linear(width, channels)

    def forward(self, x: Tensor) -> Tensor:
        scale = (self.query.out_features / self.heads) ** -0.5
        weights = torch.stack([scale * self.query.weight, self.key.weight, self.value.weight])
        if is_narrow(len(x), self.query.out_features // self.heads, x.device):
            weights = rearrange(weights, "p (h d) c -> p d h c", h=self.heads)
            qkv = weights.flatten(0, 2) @ x.flatten(0, 2).T
            read = attend_narrowly(qkv.view(*weights.shape[:3], len(x), -1))
            output = rearrange(self.output.weight, "c (h d) -> (d h) c", h=self.heads)
            attended = torch.addmm(self.output.bias, read.view(len(output), -1).T, output)
        else:
            qkv = x @ weights.flatten(0, 1).T
            q, k, v = rearrange(qkv, "n b t (p h d) -> p (b t) h n d", p=3, h=self.heads)
            read = scaled_dot_product_attention(q, k, v, scale=1.0)
            attended = self.output(rearrange(read, "bt h n d -> (n bt) (h d)"))
        return x + attended.view_as(x)


def is_narrow(stations: int, head_width: int, device: torch.device) -> bool:
    return device.type == "cpu" and stations * head_width <= NARROW


class SpatioTemporalAttention(nn.Module):
    """The (batch, station, station) attention S_att, from the input reweighted in time.

    That input, X̂ = E·X, is never formed. S_att reads only two projections of it, and E can be
    applied to those instead.
    """

    def __init__(self, stations: int, steps: int, channels: int) -> None:
        super().__init__()
        self.U1, self.U2, self.U3 = (
            _weight(stations),
            _weight(channels, stations),
            _weight(channels),
        )
        self.Ve, self.be = _weight(steps, steps), nn.Parameter(torch.zeros(steps, steps))
        self.W1, self.W2, self.W3 = _weight(steps), _weight(channels, steps), _weight(channels)
        self.Vs, self.bs = (
            _weight(stations, stations),
            nn.Parameter(torch.zeros(stations, stations)),
        )

    def forward(self, x: Tensor) -> Tensor:
        by_u3, by_w3 = (torch.stack([self.U3, self.W3]) @ x.flatten(0, 2).T).view(2, *x.shape[:3])

        by_u1 = (self.U1[None] @ x.flatten(1)).view(x.shape[1:])  # (b, t, c)
        scores = torch.baddbmm(self.be, by_u1 @ self.U2, by_u3.transpose(0, 1))
        temporal = (self.Ve[None] @ scores.sigmoid()).softmax(dim=-1)  # E

        over_time = (self.W1 @ temporal).repeat(len(x), 1)[:, None]
        by_w1 = (over_time @ x.flatten(0, 1)).view(*x.shape[:2], -1)  # X̂W₁, (n, b, c)
        scores = (by_w1 @ self.W2).transpose(0, 1) @ (temporal @ by_w3.permute(1, 2, 0))
        return (self.Vs @ (scores + self.bs).sigmoid()).softmax(dim=-1)


def _weight(*shape: int) -> nn.Parameter:
    """Scaled by the axis that it sums over, so that the sigmoids do not start saturated."""
    return nn.Parameter(torch.randn(shape) / shape[0] ** 0.5)
