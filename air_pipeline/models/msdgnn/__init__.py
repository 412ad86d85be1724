"""MSDGNN, the multi-scale dynamic graph neural network.

Activations are (batch, station, time, channel). Attention and grouping put the station first, which
makes each sum over stations one matrix product. docs/models/msdgnn.md gives the equations, and
lists where and why this departs from the paper.
"""
