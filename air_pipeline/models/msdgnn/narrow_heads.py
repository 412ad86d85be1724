"""softmax(QKᵀ)V for very many, very small heads, with its gradients written by hand.

A CPU spends longer starting a product of 12 × 4 matrices than computing it. Here each product is a
sum of a few outer products, taken for all the time steps of a batch at once along the last axis.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


def attend_narrowly(qkv: Tensor) -> Tensor:
    """From (3, channel, head, station, step) to (channel, head, station, step). Q comes scaled."""
    return _Attend.apply(qkv)


class _Attend(torch.autograd.Function):
    """The weights are (source station, head, reading station, step)."""

    @staticmethod
    def forward(ctx: Any, qkv: Tensor) -> Tensor:
        q, k, v = qkv
        weights = _product(k.transpose(1, 2), q).softmax(dim=0)
        read = _product(v.permute(2, 0, 1, 3), weights)
        ctx.save_for_backward(qkv, weights, read)
        return read

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_read: Tensor) -> Tensor:
        qkv, weights, read = ctx.saved_tensors
        (q, k, v), d_qkv, d_read = qkv, torch.empty_like(qkv), d_read.contiguous()
        d_scores = (
            _product(v.transpose(1, 2), d_read).sub_((d_read * read).sum(dim=0)).mul_(weights)
        )
        _product(k.permute(2, 0, 1, 3), d_scores, out=d_qkv[0])
        _product(q.permute(2, 0, 1, 3), d_scores.transpose(0, 2), out=d_qkv[1])
        _product(d_read.permute(2, 0, 1, 3), weights.transpose(0, 2), out=d_qkv[2])
        return d_qkv


def _product(a: Tensor, b: Tensor, out: Tensor | None = None) -> Tensor:
    """out[i, head, j, step] = Σ_s a[s, i, head, step] · b[s, head, j, step]."""
    lefts, rights = a[:, :, :, None].unbind(), b.unbind()
    out = a.new_empty(a.shape[1], *b.shape[1:]) if out is None else out
    torch.mul(lefts[0], rights[0], out=out)
    for left, right in zip(lefts[1:], rights[1:], strict=True):
        out.addcmul_(left, right)
    return out
