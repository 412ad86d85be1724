"""Runs a night again and again, and harms it at each of its writes in turn.

    python -m air_pipeline_tests.operation.saboteur kill|fill ARGUMENTS...

It forks, so that the libraries are imported once. After each harmed night it prints the write and
waits for a line, so that its caller can look at the home. It ends with a night that finishes.
"""

import errno
import importlib
import os
import re
import signal
import sys
import traceback

from sqlalchemy import Engine, event

from air_pipeline.cli import main

FINISHED = "finished"
SLOW_TO_IMPORT = (
    "commands.nightly",
    "operation.night",
    "operation.forecast",
    "steps.tables",
    "quality.checks",
)


def night(harm, seen, pipe):
    """At the first write that has not been harmed yet, die, or find the disk full from then on."""
    harmed = []

    def at(write):
        if not harmed and write not in seen:
            harmed.append(write)
            os.write(pipe, write.encode())
        if harmed and harm == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if harmed:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def on_rename(name, arguments):
        if name == "os.rename" and str(arguments[1]).startswith(os.environ["AIR_PIPELINE_HOME"]):
            at(re.sub(r"[0-9a-f]{16,}", "*", str(arguments[1])))

    def on_commit(connection):
        if (
            "mlflow" in str(connection.engine.url)
            and connection.connection.driver_connection.in_transaction
        ):
            ours = [
                frame for frame in traceback.extract_stack() if "/air_pipeline/" in frame.filename
            ]
            at(f"MLflow: {ours[-2].name}, {ours[-1].line}")

    sys.addaudithook(on_rename)
    event.listen(Engine, "commit", on_commit)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        main()
    except SystemExit as stop:
        os._exit(bool(stop.code))
    finally:
        traceback.print_exc()
        os._exit(2)


def sabotage(harm):
    for module in SLOW_TO_IMPORT:
        importlib.import_module(f"air_pipeline.{module}")
    seen = set()
    while True:
        reader, writer = os.pipe()
        if not (child := os.fork()):
            night(harm, seen, writer)
        os.close(writer)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        write = os.read(reader, 4096).decode()
        os.close(reader)
        print(f"{code} {write or FINISHED}", flush=True)
        if not write:
            return
        seen.add(write)
        input()


if __name__ == "__main__":
    sabotage(sys.argv.pop(1))
