"""Regional forecasts, whose edges are no way out of a storm."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilotage.ship import Navigator
from pilotage_envs.errors import NoAnswerError
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.coast import clear_nm
from pilotage_envs.ship.fence import Region, fenced, region_of
from pilotage_envs.ship.forecast import Forecast, Window
from pilotage_envs.ship.sphere import advance, lon_lat, point_at, toward, turned
from pilotage_envs.ship.warmup import landless

ENDS = (45, 172), (45, -172)


@pytest.fixture(scope="module")
def wall(netcdf):
    """A box across 180°, with a storm from its southern edge to its northern one."""

    def height(hour, lat, lon):
        return 3 + 3 * np.exp(-((lon - 180) ** 2) / 32)

    return netcdf(np.arange(43, 48), np.arange(170, 191), range(0, 481, 24), swh=height)


def is_inside(track):
    lon, lat = np.transpose(track)
    return ((abs(lat - 45) <= 2) & (abs(lon % 360 - 180) <= 10)).all()


def test_no_method_dodges_a_storm_by_leaving_the_forecast(wall):
    route = Navigator(wall).route(*ENDS)
    assert len(route.logbooks) == 3
    for logbook in route.logbooks.values():
        assert is_inside(logbook.track)
        assert logbook.wave_m.max() > 5.9
    with pytest.raises(NoAnswerError, match="widen the forecast"):
        Navigator(wall, wave_limit_m=5).route(*ENDS)


def test_nor_do_the_headings(wall):
    navigator, track = Navigator(wall), [ENDS[0][::-1]]
    while (heading := navigator.steer(track[-1][::-1], ENDS[1])).heading_deg is not None:
        track.append(heading.next)
        assert len(track) < 40
    assert is_inside(track)


def test_a_voyage_that_must_leave_does_so_and_a_fleet_may_have_both_kinds(wall):
    navigator, goals = Navigator(wall), [ENDS[1], (30, 175), (45, -150), ENDS[1]]
    for goal in goals[1:3]:
        route = navigator.route(ENDS[0], goal)
        assert len(route.logbooks) == 3
        assert 0 < route.logbook.forecast_coverage < 0.9
    fleet = [one.heading_deg for one in navigator.steer_fleet([ENDS[0]] * 4, goals)]
    assert fleet == pytest.approx([navigator.steer(ENDS[0], goal).heading_deg for goal in goals])


def test_the_area_of_several_files_spans_them_across_0(netcdf):
    files = [netcdf([0, 1, 2], np.arange(-9, 0), swh=1), netcdf([1, 2, 3], np.arange(5), swh=1)]
    south, north, west, east = region_of(Forecast(files).grids).box[:4]
    assert (south, north, west % 360, east - west) == (0, 3, 351, 13)


def test_nor_does_a_route_leave_tiles_by_a_corner_that_they_lack(netcdf):
    def storm(hour, lat, lon):
        return 2 + 7 * np.exp(-(((lat - 40) / 4) ** 2) - ((lon + 35) / 3) ** 2)

    tiles = (np.arange(30, 51), np.arange(-50, -40)), (np.arange(38, 43), np.arange(-40, -24))
    files = [netcdf(*tile, range(0, 481, 24), swh=storm) for tile in tiles]
    route = Navigator(files).route((40, -48), (40, -27))
    assert [one.forecast_coverage for one in route.logbooks.values()] == [1, 1, 1]
    with pytest.raises(NoAnswerError, match="widen the forecast"):
        Navigator(files, wave_limit_m=6).route((40, -48), (40, -27))
    through = Navigator(files).route((40, -48), (48, -27))
    assert len(through.logbooks) == 3
    assert through.logbook.forecast_coverage < 0.9


def test_tiles_that_fill_their_box_leave_no_blank(netcdf):
    halves = np.arange(170, 180, 0.5), np.arange(-180, -170, 0.5)
    files = [netcdf(np.arange(30, 40, 0.5), lon, swh=1) for lon in halves]
    assert region_of(Forecast(files).grids).blanks == ()
    band, astride = (np.arange(-60, 61), np.arange(360)), (np.arange(48, 58), np.arange(-12, 10))
    assert region_of(Forecast([netcdf(*band, swh=1), netcdf(*astride, swh=1)]).grids).blanks == ()


def test_nor_is_a_storm_waited_out_where_the_forecast_was_not_read(netcdf):
    def wall(hour, lat, lon):
        return np.where(abs(lat - 41) > 0.1, 5.0, 9.0)

    file = netcdf(np.arange(30, 52, 0.5), np.arange(-50, -20, 0.5), range(0, 961, 24), swh=wall)
    with pytest.raises(NoAnswerError, match="gentlest"):
        Navigator(file, wave_limit_m=6).route((40.3, -35), (41.7, -35))


@given(
    south=st.floats(-70, 40),
    west=st.floats(0, 360),
    size=st.tuples(st.floats(1, 30), st.floats(1, 170)),
    bearing=st.floats(0, 6.28),
)
def test_a_ship_inside_is_stopped_at_the_edge(south, west, size, bearing):
    middle = west + size[1] / 2, south + size[0] / 2
    p, area = point_at(*middle), Window(south, south + size[0], west, west + size[1])
    coast = fenced(Chart(landless(), ()), Region(area), np.array([p, p])).coast
    d = turned(p, toward(p, (0.0, 0.0, 1.0))[0], bearing)
    lon, lat = lon_lat(advance(p, d, clear_nm(coast, p, d, 9000.0))[0])
    over_lon = abs((lon - middle[0] + 180) % 360 - 180) - size[1] / 2
    assert -0.04 < max(abs(lat - middle[1]) - size[0] / 2, over_lon) <= 0
