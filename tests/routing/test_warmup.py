from pilotage_envs.ship.dynamics import sail_stretches
from pilotage_envs.ship.fleet import _launch, _step
from pilotage_envs.ship.gauges import _read
from pilotage_envs.ship.optimum import _hold, _search
from pilotage_envs.ship.shoreline import _gather, exits
from pilotage_envs.ship.warmup import warm_up
from pilotage_envs.ship.wayfinding import first_with_a_way


def test_warming_up_compiles_the_very_kernels_that_a_route_uses(calm):
    kernels = _launch, _step, _search, _hold, _read, _gather, exits, first_with_a_way
    kernels += (sail_stretches,)
    calm.route("Lisbon", "Cork").as_dict()
    before = [kernel.signatures for kernel in kernels]
    warm_up()
    assert [kernel.signatures for kernel in kernels] == before
