"""Chebyshev graph convolution (Defferrard et al., 2016)."""

import torch
from einops import rearrange
from torch import Tensor, nn


def scaled_laplacian(adjacency: Tensor, added_degree: float = 0.0) -> Tensor:
    """2L/λ − I for the normalised Laplacian L, with λ at its bound of 2: −D^-½ A D^-½.

    Degrees count absolute weights, so edges may be signed. An isolated station gets zeros.
    """
    degree = adjacency.abs().sum(-1) + added_degree
    scale = torch.where(degree > 0, degree, 1).rsqrt()
    return -scale[..., :, None] * adjacency * scale[..., None, :]


def chebyshev_terms(laplacian: Tensor, count: int) -> Tensor:
    """(..., term, station, station): T₀ = I, T₁ = L̃ and T_k = 2·L̃·T_(k−1) − T_(k−2)."""
    identity = torch.eye(laplacian.shape[-1], dtype=laplacian.dtype, device=laplacian.device)
    terms = [identity.expand_as(laplacian), laplacian]
    while len(terms) < count:
        terms.append(2 * laplacian @ terms[-1] - terms[-2])
    return torch.stack(terms[:count], dim=-3)


class ChebyshevConvolution(nn.Module):
    """Σ_k T_k X Θ_k + b. The graph is applied on whichever side of Θ has fewer channels."""

    def __init__(self, channels: int, filters: int, terms: int) -> None:
        super().__init__()
        self.theta = nn.Parameter(torch.empty(terms, channels, filters))
        self.bias = nn.Parameter(torch.zeros(filters))
        nn.init.xavier_uniform_(self.theta.view(-1, filters))

    def forward(self, x: Tensor, terms: Tensor) -> Tensor:
        """`x` is (batch, station, any, channel), `terms` (batch or 1, term, station, station)."""
        count, channels, filters = self.theta.shape
        if channels == filters:  # term by term, which saves laying the terms side by side
            first, *others = ((term @ x.flatten(2)).view(-1, channels) for term in terms.unbind(1))
            summed = torch.addmm(self.bias, first, self.theta[0])
            for spread, theta in zip(others, self.theta[1:], strict=True):
                summed = summed.addmm_(spread, theta)
            return summed.view(x.shape)
        if channels < filters:
            spread = terms.flatten(1, 2) @ x.flatten(2)
            spread = rearrange(spread, "b (k n) (m c) -> b n m (k c)", k=count, c=channels)
            return nn.functional.linear(spread, self.theta.flatten(0, 1).T, self.bias)
        filtered = x @ rearrange(self.theta, "k c f -> c (k f)")
        filtered = rearrange(filtered, "b n m (k f) -> b (k n) (m f)", k=count)
        summed = rearrange(terms, "b k i j -> b i (k j)") @ filtered
        return summed.unflatten(-1, (-1, filters)) + self.bias
