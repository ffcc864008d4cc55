from pilotage_envs.ship.fleet import _launch, _step
from pilotage_envs.ship.optimum import _search
from pilotage_envs.ship.warmup import look_once, sail_once


def test_warming_up_compiles_the_very_kernels_that_a_route_uses(calm):
    calm.route("Lisbon", "Cork")
    before = [kernel.signatures for kernel in (_launch, _step, _search)]
    sail_once()
    look_once()
    assert [kernel.signatures for kernel in (_launch, _step, _search)] == before
