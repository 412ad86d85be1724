import subprocess
import sys

from dagster import DefaultScheduleStatus, DefaultSensorStatus

from air_pipeline.defs.schedules import nightly_schedule, operated_networks, refresh_sensor
from air_pipeline_tests.operation.village import NAME, Village

NOTHING_TO_DO = """
import sys
from air_pipeline.cli import app
app(["run", "town", "--budget", "quick"], standalone_mode=False)
sys.exit(" ".join({"torch", "mlflow"} & set(sys.modules)) or 0)
"""


def test_each_live_network_gets_a_stopped_schedule_in_its_own_time(tmp_path):
    village = Village.create(tmp_path, operation={"at": "04:30:00"})
    (village.home.networks / "broken.toml").write_text("timezone = 5")
    demo, network = operated_networks(village.home)
    assert (demo.name, network.name) == ("demo", NAME)

    schedule = nightly_schedule(village.home, network)
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 4 * * *", "Asia/Shanghai")
    assert schedule.default_status == DefaultScheduleStatus.STOPPED
    assert refresh_sensor(village.home, network).default_status == DefaultSensorStatus.STOPPED


def test_a_run_with_nothing_to_do_loads_neither_torch_nor_mlflow(finished, tmp_path):
    project = finished.copied(tmp_path)
    project.run("run", "town", "--budget", "quick")  # a copy has new file times
    command = [sys.executable, "-c", NOTHING_TO_DO]
    done = subprocess.run(command, env=project.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
