"""`schedule`."""

from air_pipeline.atomic import write_bytes
from air_pipeline.commands.output import output
from air_pipeline.defs.instance import open_instance
from air_pipeline.defs.schedules import instigator_names
from air_pipeline.errors import UserError
from air_pipeline.networks.schema import Network
from air_pipeline.store.home import Home


def schedule(home: Home, network: Network, is_on: bool) -> None:
    """The definitions read the switch. What was set in Dagster's UI would outrank it, so goes."""
    if network.benchmark:
        raise UserError(
            f"{network.name} is a benchmark whose record is frozen. It has no schedule."
        )
    if is_on:
        write_bytes(home.switch(network.name), b"")
    else:
        home.switch(network.name).unlink(missing_ok=True)
    with open_instance(home) as instance:
        for state in instance.all_instigator_state():
            if state.instigator_name in instigator_names(network.name):
                instance.delete_instigator_state(state.instigator_origin_id, state.selector_id)
    when = (
        f"on: a night at {network.operation.at:%H:%M} {network.timezone}, and a new forecast "
        "whenever readings arrive. Keep `air-pipeline ui` running"
    )
    output.print(
        f"The schedule of {network.label} is {when if is_on else 'off'}. A running daemon follows "
        "within two minutes."
    )
