# Dagster's settings. air-pipeline copies them to dagster/dagster.yaml in a new home.
telemetry:
  enabled: false

nux:
  enabled: false

# A run that is killed as it starts stays "starting", and would use up any limit for good.
# The pool `gpu` gets its limit, the number of cards, whenever a run starts.
concurrency:
  runs:
    max_concurrent_runs: -1
