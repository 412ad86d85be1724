"""STFF's equations 12 to 18, rolled out over the horizon, with their gradients written by hand.

Autograd would differentiate the readings in the window as well as the forecasts, and allocate every
term of every sum. Here the window slides along one buffer, and sums accumulate in place.

Tensors are (feature, station·batch), which makes every gate a contiguous block of rows. z
stands for g: it is the window, and a row of ones that carries the biases d.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

aten = torch.ops.aten


class Weights(NamedTuple):
    """Without the temporal module the state has no rows, and neither have q, p and h̃."""

    on_z: Tensor  # S, V, d and C as they act on z, in row blocks for q, p, h̃ and the output
    U: Tensor  # in row blocks for q, p and h̃
    C_h: Tensor  # the columns of C that read h
    mlp: Tensor
    mlp_bias: Tensor


def roll_out(window: Tensor, powers: Tensor, weights: Weights, horizon: int) -> Tensor:
    """(lead, station·batch) forecasts.

    `window` is A^i X as (time·i, station·batch), and `powers` is A^i as (i·station, station).
    Neither gets a gradient.
    """
    return _Rollout.apply(window, powers, horizon, torch.is_grad_enabled(), *weights)


class _Rollout(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, window: Tensor, powers: Tensor, horizon: int, learns: bool, *weights: Tensor
    ) -> Tensor:
        w, (span, columns), stations = Weights(*weights), window.shape, powers.shape[1]
        orders, (outputs, hidden) = len(powers) // stations, w.C_h.shape
        U_gates, U_h = w.U.split([2 * hidden, hidden])
        series = pad(window, (0, 0, 0, horizon * orders))  # the window, then A^i of each forecast
        forecasts, h, kept = (
            window.new_empty(horizon, columns),
            window.new_zeros(hidden, columns),
            [],
        )
        z = window.new_ones(span + 1, columns)

        for lead, x in enumerate(forecasts.split(1)):
            first = lead * orders
            z[:span] = series[first : first + span]  # eq. 11
            units = w.on_z @ z
            gates, candidate, fused = units.split([2 * hidden, hidden, outputs])
            q, p = gates.addmm_(U_gates, h).clamp_(0, 1).split([hidden, hidden])  # eq. 12, 13
            recalled = U_h @ h
            _tanh_(candidate.addcmul_(q, recalled))  # eq. 15
            if learns:
                kept += [h, units, recalled]
            h = torch.lerp(h, candidate, p)  # eq. 14
            fused.addmm_(w.C_h, h).relu_()  # eq. 16, 18
            torch.addmv(w.mlp_bias, fused.T, w.mlp[0], out=x[0])  # eq. 17
            newest = series[first + span : first + span + orders]
            torch.mm(powers, x.view(stations, -1), out=newest.view(len(powers), -1))  # eq. 8, 9

        ctx.save_for_backward(series, powers, *weights, *kept, h)
        return forecasts

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_forecasts: Tensor) -> tuple[Tensor | None, ...]:
        """The forward pass from its last line to its first. `d_x` is the gradient of `x`."""
        series, powers, *saved = ctx.saved_tensors
        w, kept = Weights(*saved[: len(Weights._fields)]), saved[len(Weights._fields) :]
        span, columns, stations = w.on_z.shape[1] - 1, series.shape[1], powers.shape[1]
        orders, (outputs, hidden) = len(powers) // stations, w.C_h.shape
        U_gates, U_h = w.U.split([2 * hidden, hidden])
        sizes = [hidden, hidden, hidden, outputs]

        # Held transposed, in which order the products that add to them are faster.
        d_w = Weights(*(weight.new_zeros(weight.t().shape).t() for weight in w))
        d_U_gates, d_U_h = d_w.U.split([2 * hidden, hidden])
        d_forecasts = d_forecasts.clone(memory_format=torch.contiguous_format)
        d_series, d_h = torch.zeros_like(series), series.new_zeros(hidden, columns)
        d_units, d_recalled = series.new_empty(sum(sizes), columns), torch.empty_like(d_h)
        d_gates, (d_q, d_p, d_candidate, d_fused) = d_units[: 2 * hidden], d_units.split(sizes)
        z = series.new_ones(span + 1, columns)

        for lead in reversed(range(len(d_forecasts))):
            first, d_x = lead * orders, d_forecasts[lead : lead + 1]
            h, units, recalled, next_h = kept[3 * lead : 3 * lead + 4]
            q, p, candidate, fused = units.split(sizes)

            d_newest = d_series[first + span : first + span + orders]
            d_x.view(stations, -1).addmm_(powers.T, d_newest.view(len(powers), -1))  # eq. 8, 9
            d_w.mlp[0].addmv_(fused, d_x[0])  # eq. 17
            torch.mul(w.mlp.T, d_x, out=d_fused)
            aten.threshold_backward(d_fused, fused, 0, grad_input=d_fused)  # eq. 18
            d_w.C_h.addmm_(d_fused, next_h.T)  # eq. 16
            d_h.addmm_(w.C_h.T, d_fused)

            torch.sub(candidate, h, out=d_p).mul_(d_h)  # eq. 14
            d_h -= torch.mul(d_h, p, out=d_candidate)
            aten.tanh_backward(d_candidate, candidate, grad_input=d_candidate)  # eq. 15
            torch.mul(d_candidate, recalled, out=d_q)
            torch.mul(d_candidate, q, out=d_recalled)
            aten.hardtanh_backward(d_gates, units[: 2 * hidden], 0, 1, grad_input=d_gates)  # 12, 13
            if lead:  # the first state is zero
                d_U_gates.addmm_(d_gates, h.T)
                d_U_h.addmm_(d_recalled, h.T)
                d_h.addmm_(U_gates.T, d_gates).addmm_(U_h.T, d_recalled)

            z[:span] = series[first : first + span]  # eq. 11
            d_w.on_z.addmm_(d_units, z.T)
            readings = max(span - first, 0)  # the window's rows that are not forecasts
            d_series[first + readings : first + span].addmm_(w.on_z[:, readings:span].T, d_units)

        d_w.mlp_bias.add_(d_forecasts.sum())
        return None, None, None, None, *d_w


def _tanh_(x: Tensor) -> Tensor:
    """2σ(2x) − 1, in place. On a CPU it takes half the time of torch's tanh."""
    return x.mul_(2).sigmoid_().mul_(2).sub_(1)
