"""Where the steps of a run are carried out."""

import dagster as dg


def executor() -> dg.ExecutorDefinition:
    """One step already uses every core, and a process per step would import torch each time."""
    return dg.in_process_executor
