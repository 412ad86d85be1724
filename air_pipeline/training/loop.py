"""The training loop of every neural model."""

import math
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor, nn

from air_pipeline.errors import Unsupported
from air_pipeline.progress import progress
from air_pipeline.training.checkpoints import TrainingState, copy_weights
from air_pipeline.training.recipe import Monitor, Recipe, Round

WARM_UP_SHARE = 0.05

Loss = Callable[[np.ndarray, float], Tensor]  # a batch's issues, and the share of training done


def train(
    module: nn.Module,
    issues: np.ndarray,
    loss: Loss,
    validate: Callable[[], float],
    recipe: Recipe,
    seed: int,
    monitor: Monitor,
) -> None:
    """Train `module` in place, and leave it with the weights that validated best.

    All randomness derives from the seed and the step number, so a training that resumes from its
    checkpoint ends with the same weights as one that was never interrupted.
    """
    optimiser = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[recipe.optimiser](
        module.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    state = TrainingState(module, optimiser, average=copy_weights(module))
    if monitor.checkpoint and monitor.checkpoint.exists():
        state.resume(monitor.checkpoint)

    per_round = recipe.steps_in_round(len(issues))
    total = per_round * recipe.rounds
    batches = _batches(issues, recipe.batch_size, seed, skip=len(state.rounds) * per_round)
    with progress(monitor.label, total) as advance:
        while len(state.rounds) < recipe.rounds and _since_best(state.rounds) < recipe.patience:
            first = len(state.rounds) * per_round
            torch.manual_seed(seed * 1_000_003 + first)
            module.train()
            losses = []
            note = f"validation MAE {state.rounds[-1].validation_mae:.2f}" if state.rounds else ""
            for step in range(first, first + per_round):
                losses.append(_step(state, loss(next(batches), step / total), recipe, step, total))
                advance(step + 1, note)

            mae = _validate_average(state, validate)
            if not math.isfinite(mae):
                break
            state.rounds.append(Round(first + per_round, torch.stack(losses).mean().item(), mae))
            if _since_best(state.rounds) == 0:
                state.best = {name: value.clone() for name, value in state.average.items()}
            if monitor.checkpoint:
                state.save(monitor.checkpoint)
            monitor.on_round(state.rounds[-1])

    if not state.best:
        raise Unsupported("its training diverged; lower training.learning_rate in its settings")
    module.load_state_dict(state.best)


def _step(state: TrainingState, loss: Tensor, recipe: Recipe, step: int, total: int) -> Tensor:
    for group in state.optimiser.param_groups:
        group["lr"] = recipe.learning_rate * _rate_factor(recipe, step, total)
    state.optimiser.zero_grad()
    loss.backward()
    weights: list[Tensor] = list(state.weights.values())
    if recipe.clip_norm:
        nn.utils.clip_grad_norm_(weights, recipe.clip_norm)
    state.optimiser.step()

    # The average forgets faster at first, so that the random initial weights do not linger.
    decay = min(recipe.average_decay, step / (step + 10))
    with torch.no_grad():
        torch._foreach_lerp_([state.average[name] for name in state.weights], weights, 1 - decay)
    return loss.detach()


def _rate_factor(recipe: Recipe, step: int, total: int) -> float:
    if recipe.schedule == "constant":
        return 1.0
    warm_up = min(1.0, (step + 1) / (WARM_UP_SHARE * total))
    return warm_up * (1 + math.cos(math.pi * step / total)) / 2


def _validate_average(state: TrainingState, validate: Callable[[], float]) -> float:
    current = copy_weights(state.module)
    state.average |= {
        name: current[name] for name, _ in state.module.named_buffers() if name in current
    }
    state.module.load_state_dict(state.average)
    state.module.eval()
    with torch.no_grad():
        mae = validate()
    state.module.load_state_dict(current)
    return mae


def _since_best(rounds: list[Round]) -> int:
    maes = [point.validation_mae for point in rounds]
    return len(maes) - 1 - int(np.argmin(maes)) if maes else 0


def _batches(issues: np.ndarray, size: int, seed: int, skip: int) -> Iterator[np.ndarray]:
    """Shuffled passes over the issues, without end, starting `skip` batches in."""
    per_pass = math.ceil(len(issues) / size)
    first_pass, offset = divmod(skip, per_pass)
    for number in count(first_pass):
        shuffled = np.random.default_rng([seed, number]).permutation(issues)
        yield from np.array_split(shuffled, per_pass)[offset:]
        offset = 0
