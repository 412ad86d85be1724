"""The whole speed table, with each rival timed in the same run. Run it on an idle machine.

    python -m benchmarks [NAME ...]

It needs AIR_PIPELINE_MIRROR, and the extras nhits and chronos.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks.timing import print_table, rows_of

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
# Each gets a new process, as a command's peak memory is at least that of the one that started it.
with ProcessPoolExecutor(max_workers=1, max_tasks_per_child=1) as pool:
    print_table(row for rows in pool.map(rows_of, sys.argv[1:] or NAMES) for row in rows)
