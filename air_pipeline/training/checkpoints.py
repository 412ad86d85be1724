"""Everything that a training needs in order to continue, in one safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from air_pipeline.atomic import replacing
from air_pipeline.progress import console
from air_pipeline.training.recipe import Round

Weights = dict[str, Tensor]


def copy_weights(module: nn.Module) -> Weights:
    return {name: value.detach().clone() for name, value in module.state_dict().items()}


@dataclass
class TrainingState:
    module: nn.Module
    optimiser: torch.optim.Optimizer
    average: Weights
    best: Weights = field(default_factory=dict)
    rounds: list[Round] = field(default_factory=list)

    @cached_property
    def weights(self) -> dict[str, nn.Parameter]:
        """Listed once, as walking a deep module at every step takes milliseconds."""
        return dict(self.module.named_parameters())

    def save(self, path: Path) -> None:
        groups = {"module": self.module.state_dict(), "average": self.average, "best": self.best}
        groups |= {str(k): v for k, v in self.optimiser.state_dict()["state"].items()}
        tensors = {
            f"{group}/{name}": value.cpu().contiguous()
            for group, values in groups.items()
            for name, value in values.items()
        }
        with replacing(path) as scratch:
            save_file(tensors, scratch, {"rounds": json.dumps(list(map(asdict, self.rounds)))})

    def resume(self, path: Path) -> None:
        """Continue from the checkpoint. A damaged one only costs the rounds that it held."""
        device = next(self.module.parameters()).device
        groups: dict[str, Weights] = {}
        try:
            with safe_open(path, "pt") as file:
                rounds = [Round(**point) for point in json.loads(file.metadata()["rounds"])]
                for key, value in file.get_tensors().items():
                    group, name = key.split("/", 1)
                    groups.setdefault(group, {})[name] = value.to(device, copy=True)
        except SafetensorError:
            console.print("  The checkpoint is damaged, so this training starts again.")
            return
        self.rounds = rounds
        self.module.load_state_dict(groups.pop("module"))
        self.average, self.best = groups.pop("average"), groups.pop("best")
        moments = {int(index): values for index, values in groups.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
