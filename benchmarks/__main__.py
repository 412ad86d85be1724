"""The whole speed table, with each rival timed in the same run. Run it on an idle machine.

    python -m benchmarks [NAME ...]

It needs AIR_PIPELINE_MIRROR, and the extras nhits and chronos.
"""

import importlib
import sys

from benchmarks.timing import print_table

NAMES = (
    "stff_epoch",
    "msdgnn_epoch",
    "plume_fit",
    "plume_forecasts",
    "daily_files",
    "commands",
    "scale",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from: {', '.join(NAMES)}.")
modules = (importlib.import_module(f"benchmarks.{name}") for name in sys.argv[1:] or NAMES)
print_table(row for module in modules for row in module.measure())
