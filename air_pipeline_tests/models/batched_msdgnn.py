"""MSDGNN equation by equation, batched: the reference for the speed of the tuned version.

It reads the parameters of a `MsdgnnNetwork` that has every part switched on. Activations are
(batch, station, time, channel). Leave it as it is, or the benchmark means nothing.
"""

import torch
from einops import rearrange
from torch import cat, einsum, nn, relu, sigmoid
from torch.nn.functional import conv2d, layer_norm, linear, scaled_dot_product_attention


def station_attention(m, x):
    q, k, v = (
        rearrange(linear(x, part.weight), "b n t (h d) -> (b t) h n d", h=m.heads)
        for part in (m.query, m.key, m.value)
    )
    read = rearrange(scaled_dot_product_attention(q, k, v), "(b t) h n d -> b n t (h d)", b=len(x))
    return x + _dense([read], m.output)


def spatio_temporal_attention(m, x):
    scores = einsum("bntc,n->btc", x, m.U1) @ m.U2 @ (x @ m.U3)
    temporal = (m.Ve @ sigmoid(scores + m.be)).softmax(dim=-1)
    hat = einsum("btu,bnuc->bntc", temporal, x)
    scores = einsum("bntc,t->bnc", hat, m.W1) @ m.W2 @ (hat @ m.W3).mT
    return (m.Vs @ sigmoid(scores + m.bs)).softmax(dim=-1)


def _dense(parts, *layers):
    """One linear layer on a concatenation. Its weight is those of `layers` side by side."""
    if len(layers) == 1:
        return linear(*parts, layers[0].weight, layers[0].bias)
    return linear(cat(parts, dim=-1), cat([each.weight for each in layers], dim=1), layers[0].bias)


def _pairs(m, h, extra):
    shape = (len(h), h.shape[1], *h.shape[1:-1], -1)
    parts = [part.expand(shape) for part in (h[:, :, None], h[:, None], extra)]
    return relu(_dense(parts, m.receiver, m.sender, m.extra))


def _updated(m, h, r):
    return h + _dense([relu(_dense([h, r], m.own, m.received))], m.output)


def grouping(m, x, calendar, s, neighbours):
    x = _dense([x], m.embed)
    h = einsum("ng,bntc->bgtc", s / s.sum(dim=0), x)
    edges = _pairs(m.edges, h, calendar[:, None, None])
    for layer in m.group_layers:
        h = _updated(layer.update, h, _pairs(layer.message, h, edges).sum(dim=2))
    x = x + einsum("ng,bgtc->bntc", s, h)
    for layer in m.station_layers:
        received = einsum("ij,bjtc->bitc", neighbours, relu(_dense([x], layer.message)))
        x = _updated(layer.update, x, received)
    return x


def graph_convolution(m, x, terms, attention):
    return m.bias + sum(
        einsum("bij,bjtc->bitc", term * attention, x) @ theta
        for term, theta in zip(terms, m.theta, strict=True)
    )


def time_convolution(m, x):
    kernel = rearrange(m.taps.weight, "f (tap c) -> f c 1 tap", tap=3)
    return conv2d(x.permute(0, 3, 1, 2), kernel, m.taps.bias, padding=(0, 1)).permute(0, 2, 3, 1)


def block(m, x, calendar, terms, s, neighbours):
    z = station_attention(m.across_stations, x)
    attention = spatio_temporal_attention(m.attention, z)
    z = grouping(m.grouping, z, calendar, s, neighbours)
    z = relu(graph_convolution(m.over_graph, z, terms, attention))
    z = relu(time_convolution(m.over_time, z) + _dense([x], m.residual))
    return layer_norm(z, z.shape[-1:], m.norm.weight, m.norm.bias)


def chebyshev_terms(m, geographical, count):
    alpha = sigmoid(m.alpha_logit)
    adjacency = alpha * geographical + (1 - alpha) * relu(m.E1 @ m.E2.T).softmax(dim=-1)
    scale = adjacency.sum(dim=1).rsqrt()
    scaled = -scale[:, None] * adjacency * scale
    terms = [torch.eye(len(scaled), dtype=scaled.dtype, device=scaled.device), scaled]
    while len(terms) < count:
        terms.append(2 * scaled @ terms[-1] - terms[-2])
    return terms


class BatchedMsdgnn(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, inputs):
        net = self.network
        terms = chebyshev_terms(net.graph, net.geographical, net.terms)
        s = (net.assignment.rate * net.assignment.logits).softmax(dim=1)
        neighbours = net.geographical / net.geographical.sum(dim=1, keepdim=True).clamp(min=1)
        forecast = 0
        for weights, (name, branch) in zip(net.fusion, net.branches.items(), strict=True):
            segment = inputs.past[name]
            x = segment.readings.transpose(1, 2)
            for each in branch.blocks:
                x = block(each, x, segment.calendar, terms, s, neighbours)
            forecast = forecast + weights * _dense([x.flatten(2)], branch.projection)
        return forecast.mT
