import pytest
import torch

from pilotage.cargo.networks import BerthNetwork, ClassicNetwork
from pilotage_envs.cargo.env import CargoBatch
from pilotage_envs.errors import InputError


def test_values_do_not_depend_on_the_empty_grid_around_a_map():
    torch.manual_seed(0)
    seen = torch.from_numpy(CargoBatch(32, sides=(5, 9)).reset(seed=0)[0]).float()
    network = BerthNetwork(seen.shape[1:], 5)
    with torch.no_grad():
        network.costs.fill_(0.1)
        larger = torch.nn.functional.pad(seen, (11, 3, 7, 20))
        torch.testing.assert_close(network(larger), network(seen))


@pytest.mark.parametrize("shape", [(2, 2), (5, 17), (40, 40)])
def test_the_classic_network_takes_any_grid(shape):
    network = ClassicNetwork((3, 10, 10), 5).eval()
    assert network(torch.zeros(2, 3, *shape)).shape == (2, 5)


def test_the_berth_network_refuses_the_classic_observation():
    with pytest.raises(InputError, match="observation = berths"):
        BerthNetwork((3, 10, 10), 5)
