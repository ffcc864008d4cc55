import gymnasium
import numpy as np
import pytest

from pilotage.cargo.baseline import Greedy
from pilotage_envs.cargo.board import BERTHS, DEMAND, MOVING, OTHERS, OVERLAP, TRIED
from pilotage_envs.cargo.dynamics import ACTIONS
from pilotage_envs.cargo.env import CargoBatch, CargoEnv
from pilotage_envs.cargo.generator import generate
from pilotage_envs.cargo.maps import CargoMap, designed_maps
from pilotage_envs.cargo.observation import DEMAND_UNIT
from pilotage_envs.cargo.plans import SHIFTS
from pilotage_envs.cargo.settings import CargoSettings

CLASSIC = {"observation": "classic", "turns": "every_step", "reward": {"rules": "classic"}}


def played(text, actions, **settings):
    """What each step returns. A dot is a rest."""
    env = CargoEnv(maps=[CargoMap.parse(text)], **settings)
    env.reset()
    return [env.step(0 if action == "." else ACTIONS.index(action)) for action in actions]


def rewards(text, actions, **settings):
    return [step[1] for step in played(text, actions, **settings)]


@pytest.mark.parametrize(("settings", "channels"), [({}, 7), (CLASSIC, 3)])
def test_channels_and_actions(settings, channels):
    env = gymnasium.make("pilotage_envs:Cargo-v0", **settings)
    assert env.reset(seed=0)[0].shape == (channels, 20, 20) and env.action_space.n == 5


def test_planes_and_wins_agree_with_a_plain_model_of_the_game():
    random, wins = np.random.default_rng(0), 0
    for chart in [*generate(CargoSettings(sides=(4, 7), fill=(0.5, 1)), 40, 0), *designed_maps()]:
        world = CargoBatch(maps=[chart])
        seen, over = world.reset()[0], False
        grid, target = set(np.ndindex(chart.grid.shape)), set(map(tuple, np.argwhere(chart.target)))
        cargos = [chart.cells(cargo) for cargo in chart.ids]
        while not over:
            turn = world.turns[0]
            shape = cargos[turn] - cargos[turn].min(axis=0)
            others = {tuple(cell) for i, own in enumerate(cargos) if i != turn for cell in own}
            expected = np.zeros((5, *chart.grid.shape))
            for cell in grid:
                there = set(map(tuple, shape + cell))
                berth, moving = there <= target, (cargos[turn] == cell).all(axis=1).any()
                column = cell in target, moving, cell in others, berth, berth * len(there & others)
                expected[:, *cell] = column
            assert (seen[0, :5] == expected).all()
            action = Greedy().act(seen)[0] if random.random() < 0.6 else random.integers(5)
            seen, _, won, cut_off, _ = world.step([action])
            moved = cargos[turn] + SHIFTS.get(ACTIONS[action], 0)
            if grid.issuperset(map(tuple, moved)):
                cargos[turn] = moved
            cells = np.concatenate(cargos)
            assert won[0] == (len(target.intersection(map(tuple, cells))) == len(cells))
            over, wins = won[0] or cut_off[0], wins + won[0]
    assert wins > 30


def test_resting_on_a_cargo_gives_it_the_turn_back_and_is_remembered():
    steps = played("1 2 r r", "RR.R.")
    seen = steps[-1][0][:, 0]
    assert seen[MOVING].tolist() == seen[OTHERS].tolist() == [0, 0, 1, 0]
    assert seen[BERTHS].tolist() == [0, 0, 1, 1]
    assert seen[OVERLAP].tolist() == seen[TRIED].tolist() == [0, 0, 1, 0]
    assert steps[-1][4]["reward_terms"]["overlap"] == -0.2


def test_demand_marks_the_only_berth_of_a_waiting_cargo():
    seen = played("1 1 r r 0 r r\n0 0 r 0 0 0 2\n0 0 0 0 0 0 2", ".")[0][0]
    assert seen[DEMAND, 0].tolist() == [0, 0, DEMAND_UNIT, 0, 0, 0, 0]


def test_the_default_reward_charges_for_waste_and_pays_for_the_finish():
    assert rewards("0 1 0 r", ".ULRRR") == pytest.approx([-0.2, -0.2, -0.2, 0, 0, 0.2])


def test_the_default_reward_cannot_be_farmed():
    world, random, wins = CargoBatch(256, sides=(4, 6)), np.random.default_rng(0), 0
    world.reset(seed=0)
    for _ in range(300):
        _, reward, won, _, _ = world.step(random.integers(5, size=256))
        assert (reward[~won] <= 0).all()
        wins += won.sum()
    assert wins > 100


def test_the_classic_reward_follows_its_rules():
    # Rest outside; the edge; nearer; farther, so worse than before; nearer; part inside; finish.
    assert rewards("1 1 0 r r", ".LRLRRR", **CLASSIC) == [-1, -1, 1, -1, 1, 2, 2]
    # The cargos take turns. Cargo 1 arrives on top of cargo 2: nearer, one inside, one overlap.
    assert rewards("1 2 r r", "RRR.", **CLASSIC) == [1, 2, 1, 0]


def test_the_classic_reward_pays_more_for_wandering_than_for_finishing():
    text = "1 1 r r"
    assert sum(rewards(text, "RL" * 10, **CLASSIC)) > sum(rewards(text, "RR", **CLASSIC))


def test_an_episode_is_cut_off_when_patience_runs_out():
    assert [step[3] for step in played("1 0 r", "." * 7, patience=3)] == [False] * 6 + [True]


def test_each_env_can_keep_its_own_map():
    world = CargoBatch(14, keep_maps=True, patience=1)
    first, restarts = world.reset(seed=0)[0], np.zeros(14)
    assert (first[9, 0, :10, :10] == designed_maps()[9].target).all()
    assert len({seen.tobytes() for seen in first}) == 14
    for _ in range(200):
        seen, _, _, cut_off, _ = world.step(np.zeros(14, int))
        assert (seen == first).all()
        restarts += cut_off
    assert restarts.all()
