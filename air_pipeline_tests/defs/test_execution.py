"""Runs on one machine: the pool, killed runs, and what the UI sees of a run from the CLI."""

import queue
import subprocess
import sys
import threading
from pathlib import Path

import dagster as dg

from air_pipeline.defs import attendance, execution
from air_pipeline.defs.instance import open_instance
from air_pipeline.store.home import Home
from air_pipeline_tests.cluster.services import wait_for

PATIENCE_S = 120
TRAIN_UNTIL_KILLED = """
import sys
from air_pipeline_tests.defs.test_execution import train
train(sys.argv[1], lambda: print("training", flush=True) or input())
"""


def train(root, work):
    """A run of one training step, under the executor that the UI's runs get."""
    with open_instance(Home(Path(root))) as instance:
        WORK.append(work)
        return dg.execute_job(dg.reconstructable(training_job), instance)


WORK = []


def training_job():
    @dg.op(pool=execution.training_step()["pool"], out=dg.Out(dg.Nothing))
    def step():
        WORK.pop()()

    return dg.GraphDefinition("training", node_defs=[step]).to_job(
        executor_def=execution.executor()
    )


def test_a_step_waits_for_the_card_of_a_live_run_and_gets_that_of_a_killed_one(
    tmp_path, monkeypatch
):
    (tmp_path / "nvidia0").touch()
    (tmp_path / "nvidiactl").touch()
    monkeypatch.setattr(execution, "DEVICES", tmp_path)
    monkeypatch.setattr(attendance, "SECONDS_BETWEEN_ROUNDS", 0.1)
    home = Home(tmp_path / "home")
    with open_instance(home) as instance:
        execution.limit_pool(instance)
        command = [sys.executable, "-c", TRAIN_UNTIL_KILLED, home.root]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            assert holder.stdout.readline() == b"training\n"
            (first,) = instance.get_runs()
            seen = []

            def kill_once_a_step_waits():
                wait_for(lambda: pool(instance).pending_step_count)
                seen.append(instance.get_run_by_id(first.run_id).status)
                holder.kill()

            threading.Thread(target=kill_once_a_step_waits, daemon=True).start()
            second = train(home.root, lambda: seen.append("trained"))

        assert second.success
        assert seen == [dg.DagsterRunStatus.STARTED, "trained"]
        assert instance.get_run_by_id(first.run_id).is_failure
        assert (pool(instance).slot_count, pool(instance).active_slot_count) == (1, 0)
    assert not list((home.dagster / "attendance").iterdir())


def pool(instance):
    return instance.event_log_storage.get_concurrency_info(execution.GPU_POOL)


def test_the_ui_follows_a_run_while_its_event_log_is_kept_open(tmp_path):
    heard = queue.Queue()
    with (
        open_instance(Home(tmp_path)) as ours,
        dg.DagsterInstance.from_config(str(tmp_path / "dagster")) as theirs,
    ):
        run = ours.create_run_for_job(training_job())
        ours.report_engine_event("before", run)
        theirs.watch_event_logs(run.run_id, None, lambda event, _: heard.put(event.message))
        ours.report_engine_event("after", run)

        assert [heard.get(timeout=PATIENCE_S) for _ in range(2)] == ["before", "after"]
