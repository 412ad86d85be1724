"""Nesting runs under a parent that did not start them."""

from collections.abc import Set

from air_pipeline.registry.client import client
from air_pipeline.registry.runs import PARENT_TAG, Run, existing_run


def adopt(parent: Run, run_ids: Set[str]) -> None:
    home, experiment = parent.home, parent.experiment_id
    children = client(home).search_runs([experiment], f"tags.{PARENT_TAG} = '{parent.run_id}'")
    for run_id in run_ids - {child.info.run_id for child in children}:
        if run := existing_run(home, experiment, run_id):
            run.tag({PARENT_TAG: parent.run_id})
