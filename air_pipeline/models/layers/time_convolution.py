"""Convolution along time, on channel-last tensors."""

import torch
from einops import rearrange
from torch import Tensor, nn


class TimeConvolution(nn.Module):
    """Kernel 3 over (..., time, channel), padded with zeros or, if `circular`, the other end."""

    def __init__(
        self, channels: int, filters: int, circular: bool = False, bias: bool = True
    ) -> None:
        super().__init__()
        self.circular = circular
        self.taps = nn.Linear(3 * channels, filters, bias=bias)  # previous, same and next step

    def forward(self, x: Tensor) -> Tensor:
        if self.circular:
            return self.taps(torch.cat([x.roll(1, dims=-2), x, x.roll(-1, dims=-2)], dim=-1))
        kernel = rearrange(self.taps.weight, "f (tap c) -> f c 1 tap", tap=3)
        image = x.reshape(len(x), -1, *x.shape[-2:]).permute(0, 3, 1, 2)  # channels stay last
        filtered = nn.functional.conv2d(image, kernel, self.taps.bias, padding=(0, 1))
        return filtered.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)
