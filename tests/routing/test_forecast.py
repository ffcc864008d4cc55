import gzip
import os
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import eccodes
import numpy as np
import pytest
import xarray
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pilotage.ship import Navigator
from pilotage_envs.errors import InputError
from pilotage_envs.ship import forecast
from pilotage_envs.ship.forecast import TYPICAL_WAVE_M, Forecast, Window, looped
from pilotage_envs.ship.netcdf_fields import Fields
from pilotage_envs.ship.weather import CURRENT_STEP_KN, heights_m, wave_height_m

START = datetime(2026, 1, 1, tzinfo=UTC).timestamp() / 3600
LAT, LON = np.arange(0, 11.0), np.arange(-30, -19.0)
EVERYTHING = Window()


def wave_m(files, lon, lat, hours=0.0, window=EVERYTHING):
    return float(Forecast(files).sea(window).wave_m(np.array(lon), np.array(lat), START + hours))


def cell(sea, array, lon, lat, hour):
    weather = sea.weather
    row = np.rint((lat - weather.south_deg) * weather.rows_per_deg).astype(int)
    column = np.rint((lon - weather.west_deg) % 360 * weather.columns_per_deg).astype(int)
    return array[row, column, round((hour - sea.first_hour) * weather.frames_per_hour)]


def run_deg(waves):
    east, north = (waves.astype(int) >> 8 & 15) - 8, (waves.astype(int) >> 12) - 8
    return np.degrees(np.arctan2(east, north))


def near(height_m):
    return pytest.approx(height_m, abs=0.04)


def grib(file, *messages, sample="regular_ll_sfc_grib2"):
    with file.open("wb") as stream:
        for keys in messages:
            message = eccodes.codes_grib_new_from_samples(sample)
            for key, value in {"dataDate": 20260101, "dataTime": 0, **keys}.items():
                (eccodes.codes_set_array if key == "values" else eccodes.codes_set)(
                    message, key, value
                )
            eccodes.codes_write(message, stream)
            eccodes.codes_release(message)
    return file


def slope(lat, lon):
    """Heights that tell each point of a region from the others."""
    return 1 + 0.3 * (lat - np.min(lat)) + 0.5 * ((lon - np.ravel(lon)[0]) % 360)


@given(
    west=st.sampled_from([-5, 175, -180, 0, 350]) | st.integers(-180, 359),
    signed=st.booleans(),
    sort=st.booleans(),
    from_north=st.booleans(),
    windowed=st.booleans(),
)
@settings(max_examples=30)
def test_a_region_across_0_or_180_keeps_its_longitudes(
    netcdf, west, signed, sort, from_north, windowed
):
    lon = west + np.arange(11.0)
    stored = (lon + 180) % 360 - 180 if signed else lon % 360

    def edit(dataset):
        dataset = dataset.sortby("longitude") if sort else dataset
        return dataset.sortby("latitude", ascending=not from_north)

    file = netcdf(LAT, stored, edit=edit, swh=lambda hour, lat, lon: slope(lat, lon))
    sea = Forecast([file]).sea(Window(-5, 20, west - 370, west - 340) if windowed else EVERYTHING)
    assert sea.wave_m(lon, np.array(4), START) == near(2.2 + 0.5 * np.arange(11))
    outside = west + np.array([-2, 12, 180])
    assert sea.wave_m(outside, np.array(4), START) == near(TYPICAL_WAVE_M)
    assert sea.covers(lon, np.array(4), START).all()
    assert not sea.covers(outside, np.array(4), START).any()


@pytest.mark.parametrize("window", [EVERYTHING, Window(0, 9, -20, 20), Window(0, 9, -170, 175)])
@pytest.mark.parametrize("lon", [np.arange(0, 360, 10), np.arange(-180, 181, 10)])
def test_a_global_grid_has_no_seam(netcdf, lon, window):
    file = netcdf(LAT, lon, swh=lambda hour, lat, lon: 1 + 4 * (lon == 0))
    assert [wave_m([file], x, 5, window=window) for x in (-5, 0, 5)] == near([3, 5, 3])


@pytest.mark.parametrize("edition", [1, 2])
@pytest.mark.parametrize(
    "scan", ["", "iScansNegatively", "jScansPositively", "jPointsAreConsecutive"]
)
def test_grib_in_any_scanning_order(tmp_path, edition, scan):
    lat, lon = np.arange(4, -1, -1.0), np.array([358, 359, 0, 1.0])
    values = slope(lat[:, None], lon[None])
    if scan == "iScansNegatively":
        lon, values = lon[::-1], values[:, ::-1]
    if scan == "jScansPositively":
        lat, values = lat[::-1], values[::-1]
    keys = {"paramId": 140229, "Ni": 4, "Nj": 5, **({scan: 1} if scan else {})}
    for name, axis, letter in (("latitude", lat, "j"), ("longitude", lon, "i")):
        keys[f"{name}OfFirstGridPointInDegrees"] = axis[0]
        keys[f"{name}OfLastGridPointInDegrees"] = axis[-1]
        keys[f"{letter}DirectionIncrementInDegrees"] = 1
    keys["values"] = values.ravel("F" if scan == "jPointsAreConsecutive" else "C")
    if edition == 1 and not scan:
        keys["jDirectionIncrement"] = 0x8000 | 1000  # as sailors' download services write -1°
    file = grib(tmp_path / "waves", keys, sample=f"regular_ll_sfc_grib{edition}")
    assert [wave_m([file], -2, 1), wave_m([file], 1, 3)] == near([1.3, 3.4])
    assert list(tmp_path.iterdir()) == [file]


def _numbered(edition, number):
    if edition == 1:
        return {"table2Version": 0, "indicatorOfParameter": number, "indicatorOfTypeOfLevel": 1}
    category, number = {100: (0, 3), 107: (0, 10)}.get(number, (1, number - 47))
    keys = {"discipline": 10, "parameterCategory": category, "parameterNumber": number}
    return {**keys, "typeOfFirstFixedSurface": 160 if category else 1}


@pytest.mark.parametrize("edition", [1, 2])
@pytest.mark.parametrize("current", [{49: 1.0, 50: -0.5}, {47: 116.57, 48: 1.118}])
def test_grib_waves_and_currents_as_noaa_numbers_them(tmp_path, edition, current):
    messages = [
        {"centre": 7, **_numbered(edition, number), "values": np.full(496, value)}
        for number, value in {100: 3.0, 107: 270.0, **current}.items()
    ]
    file = grib(tmp_path / "sea", *messages, sample=f"regular_ll_sfc_grib{edition}")
    sea = Forecast([file]).sea(EVERYTHING)
    waves, flow = (cell(sea, array, 10, 30, START) for array in sea.weather[:2])
    assert (heights_m(waves), run_deg(waves)) == (3, 90)
    assert flow * CURRENT_STEP_KN == near([1.944, -0.972])


@pytest.mark.parametrize("says", [False, True])
def test_of_two_netcdf_runs_the_newer_is_used_in_any_order(netcdf, says):
    def run(began, first, height_m):
        stamp = {"reftime": np.datetime64(f"2026-01-01T{began:02d}", "ns")} if says else {}
        hours = range(first, 25, 6)
        return netcdf(LAT, LON, hours, lambda data: data.assign_coords(stamp), swh=height_m)

    files = [run(0, 12 if says else 0, 2), run(6, 6, 8)]
    assert [wave_m(given, -25, 5, 18) for given in (files, files[::-1])] == [8, 8]


@pytest.mark.parametrize("lat", [LAT, LAT[::-1], LAT[2:-2], LAT.astype(np.float32) + 1e-3])
def test_a_newer_run_is_used_whatever_its_box_and_its_steps(netcdf, lat):
    def dated(data):
        return data.assign_coords(reftime=data.time.values[0])

    files = [
        netcdf(LAT, LON, range(0, 73, 3), swh=1),
        netcdf(lat, LON, (6, 12, 18, 60), dated, swh=6),
    ]
    for order in (files, files[::-1]):
        found = [wave_m(order, -25, 5, hours) for hours in (3, 6, 9, 15, 18, 39, 60, 66)]
        assert found == [1, 6, 6, 6, 6, 1, 6, 1]


def test_files_that_name_no_run_may_each_hold_some_of_its_steps(netcdf):
    files = netcdf(LAT, LON, (0, 12, 24), swh=9), netcdf(LAT, LON, (6, 18), swh=2)
    assert [wave_m(files, -25, 5, hours) for hours in (6, 12, 18)] == [2, 9, 2]


def waves(height_m, **keys):
    identity = {"discipline": 10, "parameterCategory": 0, "parameterNumber": 3}
    return {**keys, **identity, "values": np.full(16 * 31, float(height_m))}


@pytest.mark.parametrize(
    "other",
    [
        {"productDefinitionTemplateNumber": 2, "derivedForecast": 2},
        {"productDefinitionTemplateNumber": 5, "probabilityType": 1},
        {"productDefinitionTemplateNumber": 6, "percentileValue": 10},
    ],
)
def test_an_ensembles_statistics_are_not_taken_for_its_mean(tmp_path, other):
    mean = waves(7, productDefinitionTemplateNumber=2, derivedForecast=0)
    assert wave_m([grib(tmp_path / "sea", mean, waves(0.5, **other))], 10, 30) == 7


def test_an_ensemble_is_refused_in_one_file_or_in_several(tmp_path):
    members = [waves(2, productDefinitionTemplateNumber=1, perturbationNumber=k) for k in (1, 2)]
    files = [grib(tmp_path / str(k), member) for k, member in enumerate(members)]
    assert wave_m(files[1:], 10, 30) == 2
    for given_files in (files, [grib(tmp_path / "both", *members)]):
        with pytest.raises(InputError, match="second member of an ensemble"):
            Forecast(given_files)


def test_a_finer_grid_is_used_though_its_run_is_older(netcdf):
    files = netcdf(LAT / 2, LON / 2 - 12, (0, 12), swh=1), netcdf(LAT, LON, (6, 12), swh=6)
    assert [wave_m(files, -25, lat, 12) for lat in (3, 8)] == [1, 6]


def test_a_level_is_named_in_any_case(netcdf):
    def edit(dataset):
        return xarray.concat([0 * dataset, dataset], "Depth").assign_coords(Depth=[50.0, 0.5])

    sea = Forecast([netcdf(LAT, LON, edit=edit, uo=1, vo=0)]).sea(EVERYTHING)
    assert cell(sea, sea.weather.currents, -25, 5, START) * CURRENT_STEP_KN == near([1.944, 0])


def test_waves_come_from_the_wind_only_where_no_file_has_them(netcdf):
    wind, waves = netcdf(LAT, LON, u10=0, v10=-10), netcdf(LAT, LON[:4], swh=5)
    assert [wave_m([wind, waves], lon, 5) for lon in (-29, -22)] == near([5, 0.243 * 100 / 9.81])
    sea = Forecast([wind]).sea(EVERYTHING)
    assert run_deg(cell(sea, sea.weather.waves, -25, 5, START)) == 180


def test_files_join_by_step_and_by_component(netcdf):
    steps = [netcdf(LAT, LON, [hour], swh=1 + hour / 3) for hour in (6, 0, 3)]
    assert [wave_m(steps, -25, 5, hours) for hours in (0, 4.5, 6)] == near([1, 2.5, 3])
    east, north = netcdf(LAT, LON, u10=12), netcdf(LAT, LON, v10=0)
    assert wave_m([east, north], -25, 5) == near(wave_height_m(12))
    with pytest.raises(InputError, match="only a part of the wind"):
        Forecast([east])


def test_a_long_gap_between_files_is_not_forecast(netcdf):
    files = [netcdf(LAT, LON, hours, swh=6) for hours in ((0, 6), (240, 246))]
    assert [wave_m(files, -25, 5, hours) for hours in (6, 100, 240)] == near([6, TYPICAL_WAVE_M, 6])


@pytest.mark.parametrize("missing", [np.nan, 9999.0, -999.0])
def test_a_missing_coast_takes_the_nearest_sea(netcdf, missing):
    file = netcdf(LAT, LON, swh=lambda hour, lat, lon: np.where(lon > -27, missing, 3 + lat / 2))
    assert [wave_m([file], lon, 4) for lon in (-26, -21)] == near([5, TYPICAL_WAVE_M])


def test_only_the_window_is_held(netcdf):
    file = netcdf(np.arange(-90, 91), np.arange(360), (0, 6, 12, 18), swh=3)
    sea = Forecast([file]).sea(Window(0, 10, -5, 5, START + 6, START + 12))
    assert sea.weather.waves.shape == (13, 13, 3)


def test_too_large_a_forecast_is_thinned(netcdf, monkeypatch):
    monkeypatch.setattr(forecast, "MAX_CELLS", 400)
    file = netcdf(LAT, LON, range(7), swh=lambda hour, lat, lon: 1 + lat / 2)
    assert Forecast([file]).sea(EVERYTHING).weather.waves.size <= 400
    assert wave_m([file], -25, 5) == near(3.5)


def test_a_loop_plays_forth_and_back(netcdf):
    weather = looped([netcdf(LAT, LON, (0, 6, 12), swh=lambda hour, lat, lon: 1 + hour / 6)])
    assert heights_m(weather.waves[5, 5]).tolist() == [1, 2, 3, 2, 1]
    assert weather.loop_hours == 24


def _in_knots(dataset):
    return dataset.assign(u10=(dataset.u10 * 3600 / 1852).assign_attrs(units="knots"))


def _by_step(dataset):
    steps = dataset.rename(time="step").assign_coords(step=[0, 6], time=dataset.time.values[0])
    return steps.assign_coords(valid_time=("step", dataset.time.values))


def _with_no_valid_time(dataset):
    steps = _by_step(dataset).drop_vars("valid_time")
    return steps.assign_coords(step=steps.step.values.astype("timedelta64[h]"))


def _one_step_after_its_run(dataset):
    step = dataset.isel(time=1, drop=True).assign_coords(reftime=dataset.time.values[0])
    return step.assign_coords(time=dataset.time.values[1])


def _aloft(dataset):
    for name, way in (("u10", "eastward"), ("v10", "northward")):
        dataset[name].attrs["standard_name"] = f"{way}_wind"
    return dataset.rename(u10="ua", v10="va").assign_coords(plev=((), 25_000, {"units": "Pa"}))


@pytest.mark.parametrize(
    "edit", [_one_step_after_its_run, lambda dataset: _with_no_valid_time(dataset).isel(step=1)]
)
def test_a_step_is_valid_at_its_own_time_and_not_at_its_runs(netcdf, edit):
    assert Forecast([netcdf(LAT, LON, edit=edit, swh=3)]).first_hour == START + 6


@pytest.mark.parametrize(
    "edit",
    [
        _in_knots,
        _by_step,
        _with_no_valid_time,
        lambda dataset: dataset.assign_coords(depth=500, plev=((), 500, {"units": "hPa"})),
        lambda dataset: dataset.rename(time="valid_time", latitude="lat", longitude="lon"),
        lambda dataset: dataset.transpose("longitude", "time", "latitude"),
        lambda dataset: xarray.concat([dataset * np.nan, dataset], "expver"),
        lambda dataset: xarray.concat([dataset * 2, dataset], "height").assign_coords(
            height=[80, 10]
        ),
    ],
)
def test_netcdf_as_producers_lay_it_out(netcdf, edit):
    file = netcdf(LAT, LON, edit=edit, u10=lambda hour, lat, lon: lat + hour, v10=0)
    assert wave_m([file], -25, 7, 6) == near(wave_height_m(13))


def _curvilinear(dataset):
    lat, lon = xarray.broadcast(dataset.latitude, dataset.longitude)
    plane = {"latitude": (("y", "x"), lat.values), "longitude": (("y", "x"), lon.values)}
    return dataset.rename(latitude="y", longitude="x").assign_coords(plane)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (_curvilinear, "curvilinear"),
        (_aloft, "no 10 m wind"),
        (lambda dataset: dataset.rename(u10="uo", v10="vo").assign_coords(depth=500), "no 10 m"),
        (lambda dataset: dataset.rename(latitude="rlat", longitude="rlon"), "rotated.*rlat"),
        (lambda dataset: dataset.expand_dims(number=3), "3 values of number"),
        (lambda dataset: dataset.expand_dims(pressure_level=[500, 850]), "no 10 m wind"),
        (lambda dataset: dataset.drop_vars("time"), "no times"),
        (lambda dataset: dataset.assign(u10=dataset.u10.assign_attrs(units="Bft")), "Bft"),
        (lambda dataset: dataset.assign_coords(latitude=list("abcdefghijk")), "not numbers"),
        (lambda dataset: dataset.expand_dims(depth=np.zeros(0)), "no 10 m wind"),
    ],
)
def test_unsupported_netcdf_is_refused_by_name(netcdf, edit, cause):
    with pytest.raises(InputError, match=cause):
        Forecast([netcdf(LAT, LON, edit=edit, u10=5, v10=5)])


@pytest.mark.parametrize("kind", ["reduced_gg", "rotated_ll", "polar_stereographic"])
def test_unsupported_grib_is_refused_by_name(tmp_path, kind):
    sample = "reduced_gg_pl_32_grib2" if kind == "reduced_gg" else f"{kind}_sfc_grib2"
    file = grib(tmp_path / "waves", {"typeOfLevel": "surface", "paramId": 140229}, sample=sample)
    with pytest.raises(InputError, match=kind):
        Forecast([file])


def test_too_many_steps_are_refused_before_they_are_listed(netcdf):
    with pytest.raises(InputError, match="over 20,000 steps"):
        Forecast([netcdf(LAT[:2], LON[:2], range(20_001), swh=3)])


def test_what_is_not_a_forecast_is_named(tmp_path):
    file = tmp_path / "gfs.grib2"
    with pytest.raises(InputError, match="no such"):
        Forecast([file])
    for content, cause in {b"<p>No GRIB": "neither", gzip.compress(b"GRIB"): "compressed"}.items():
        file.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            Forecast([file])


@pytest.fixture(scope="module")
def whole_files(netcdf, tmp_path_factory):
    waves = {"paramId": 140229, "values": np.linspace(1, 5, 496)}
    files = [netcdf(LAT, LON, form=form, swh=3) for form in ("NETCDF4", "NETCDF3_CLASSIC")]
    return [*files, grib(tmp_path_factory.mktemp("grib") / "waves", waves)]


@given(which=st.integers(0, 2), share=st.floats(0, 0.98))
def test_a_download_that_was_cut_short_is_refused(whole_files, tmp_path_factory, which, share):
    content, file = whole_files[which].read_bytes(), tmp_path_factory.mktemp("cut") / "file"
    file.write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError):
        Forecast([file]).sea(EVERYTHING)


WIND_10M = {"typeOfLevel": "heightAboveGround", "level": 10}


@pytest.mark.parametrize(
    ("name", "keys", "fields"),
    [
        ("cmems_gfs_baltic_10steps_20230720.nc", None, ("VHM0", "VMDR")),
        ("ecmwf_aifs_wave_global_0p25_20260628.grib2", {"shortName": "swh"}, ("swh", None)),
        ("ecmwf_wind10m_global_20deg_20240514.grib", {}, ("u10", "v10")),
        ("era5_legacy_time_gulf_25steps_20180102.nc", None, ("u10", "v10")),
        ("gfs_global_1deg_9steps_20161120.nc", None, ("u10", "v10")),
        ("gfs_global_2p5deg_20110115.grib2", WIND_10M, ("u10", "v10")),
        ("gfs_ne_atlantic_13steps_20130214.grb", WIND_10M, ("u10", "v10")),
        ("gfswave_atlantic_0p16_20230823.grib2", {"typeOfLevel": "surface"}, ("swh", "dirpw")),
    ],
)
def test_published_files_match_their_own_values(shared_data, name, keys, fields):
    """At every point of the last step, against xarray's reading of the file."""
    file = shared_data / "ship" / "weather" / name
    options = {} if keys is None else {"engine": "cfgrib", "indexpath": "", "filter_by_keys": keys}
    dataset = xarray.open_dataset(file, decode_timedelta=True, **options)
    own = dataset.isel({dim: -1 for dim in ("time", "step", "depth") if dim in dataset.dims})
    hour = (own.get("valid_time", own.time).values - np.datetime64(0, "s")) / np.timedelta64(1, "h")
    if "ne_atlantic" in name:  # its increment is negative, which xarray misreads too
        own = own.assign_coords(latitude=np.linspace(48, 25, 47))
    lat, lon = np.meshgrid(own.latitude, own.longitude, indexing="ij")
    first, second = (own[field].values if field else np.nan * lat for field in fields)
    if fields[0] == "u10":
        height_m = np.minimum(0.243 * (first**2 + second**2) / 9.81, 14)
        to_deg = np.degrees(np.arctan2(first, second))
    else:
        height_m, to_deg = first, second + 180
    sea, wet = Forecast([file]).sea(EVERYTHING), np.isfinite(height_m)
    waves = cell(sea, sea.weather.waves, lon, lat, hour)
    assert abs(heights_m(waves) - height_m)[wet].max() < 0.04
    off_deg = abs((run_deg(waves) - to_deg + 180) % 360 - 180)
    assert not (off_deg[height_m > 0.1] > 5).any()
    if "utotal" in own:
        flow_kn = cell(sea, sea.weather.currents, lon, lat, hour) * CURRENT_STEP_KN
        assert np.nanmax(abs(flow_kn - np.dstack([own.utotal, own.vtotal]) * 1.94384)) < 0.04


@given(which=st.integers(0, 2), at=st.integers(4, 190), byte=st.sampled_from([0, 16, 64, 255]))
@example(which=2, at=16, byte=255)  # a section's length
@example(which=2, at=126, byte=255)  # the unit of time
@example(which=2, at=148, byte=255)  # the number of values
def test_a_file_with_a_wrong_byte_is_read_or_refused(
    whole_files, tmp_path_factory, which, at, byte
):
    content, file = (
        bytearray(whole_files[which].read_bytes()),
        tmp_path_factory.mktemp("x") / "file",
    )
    content[at] = byte
    file.write_bytes(content)
    try:
        assert Forecast([file]).sea(EVERYTHING).weather.waves.size
    except InputError as error:
        assert str(file) in str(error)


def with_attributes(**attributes):
    def edit(dataset):
        for name, own in attributes.items():
            dataset[name].attrs["standard_name"] = own
        return dataset

    return edit


def test_the_waves_keep_their_own_steps(netcdf):
    def later(dataset):
        return dataset.assign_coords(time=dataset.time + np.timedelta64(30, "m"))

    waves = netcdf(LAT, LON, (0, 3, 6), swh=lambda hour, *_: np.where(hour % 6, 2, 7))
    currents = netcdf(LAT, LON, range(6), later, uo=0, vo=0)
    assert [wave_m([waves, currents], -25, 5, hour) for hour in (0, 3, 6)] == near([7, 2, 7])
    uneven = netcdf(LAT, LON, (0, 4, 10, 16), swh=lambda hour, *_: np.where(hour == 10, 9, 2))
    assert wave_m([uneven], -25, 5, 10) == near(9)


def test_a_standard_name_overrules_a_variables_own(netcdf):
    names = {"mwd": "sea_surface_wave_to_direction", "all": "sea_surface_wave_significant_height"}
    names |= {"hs": "sea_surface_swell_wave_significant_height", "set": "sea_water_speed"}
    names["way"] = "sea_water_velocity_to_direction"
    file = netcdf(LAT, LON, edit=with_attributes(**names), hs=1, all=5, mwd=90, set=1, way=270)
    sea = Forecast([file]).sea(EVERYTHING)
    assert wave_m([file], -25, 5) == near(5)
    assert run_deg(cell(sea, sea.weather.waves, -25, 5, START)) == 90
    current_kn = cell(sea, sea.weather.currents, -25, 5, START) * CURRENT_STEP_KN
    assert current_kn == pytest.approx([-1.94, 0], abs=CURRENT_STEP_KN)


@pytest.mark.parametrize(
    "bounds",
    [
        {"valid_max": np.int16(70)},
        {"valid_range": np.int16([0, 70])},
        {"valid_max": 7.0},
        {"valid_max": 8},
    ],
    ids=["packed", "range", "metres", "whole metres"],
)
def test_a_value_past_its_valid_range_is_missing(netcdf, bounds):
    def packed(dataset):
        dataset.swh.attrs = bounds
        dataset.swh.encoding = {"dtype": "int16", "scale_factor": 0.1, "_FillValue": -1}
        return dataset

    file = netcdf(LAT, LON, edit=packed, swh=lambda hour, lat, lon: np.where(lat == 5, 25.5, 7))
    assert [wave_m([file], -25, lat) for lat in (3, 5)] == near([7, 7])


def test_wind_is_the_lowest_and_may_change_form_between_files(netcdf):
    aloft = with_attributes(U50M="eastward_wind", V50M="northward_wind")
    first = netcdf(LAT, LON, edit=aloft, U50M=30, V50M=0, U10M=10, V10M=0)
    second = netcdf(LAT, LON, (12, 18), si10=15, wdir10=270)
    found = [wave_m([first, second], -25, 5, hour) for hour in (0, 18)]
    assert found == near([wave_height_m(10), wave_height_m(15)])
    with pytest.raises(InputError, match="no 10 m wind"):
        Forecast([netcdf(LAT, LON, edit=aloft, U50M=30, V50M=0)])


def test_wind_with_its_own_heights_is_not_placed_by_another_variables(shared_data):
    file = shared_data / "ship" / "weather" / "cmems_gfs_baltic_10steps_20230720.nc"
    assert "wind" in Forecast([file]).kinds


@pytest.mark.parametrize("name", ["run.nc", "run.grib2"])
def test_a_file_that_is_downloaded_again_is_not_misread(netcdf, name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def download(height_m):
        is_grib = name.endswith("2")
        made = grib(Path("new"), waves(height_m)) if is_grib else netcdf(LAT, LON, swh=height_m)
        Path(name).write_bytes(made.read_bytes())
        os.utime(name, (height_m, height_m))
        return Forecast([Path(name)])

    def highest_m(opened):
        return heights_m(opened.sea(EVERYTHING).weather.waves).max()

    old = download(3)
    assert highest_m(old) == 3
    new = download(7)
    monkeypatch.chdir("..")
    assert highest_m(new) == 7
    with pytest.raises(InputError, match="has changed"):
        highest_m(old)


def test_steps_that_a_merge_left_empty_are_passed_over(netcdf):
    def every_third(hour, lat, lon):
        return np.where(hour % 3, np.nan, 4 + hour / 3)

    merged = netcdf(LAT, LON, range(7), swh=every_third, u10=5, v10=0)
    assert [wave_m([merged], -25, 5, hours) for hours in (1, 3, 5)] == near([4.33, 5, 5.67])


def test_tiles_meet_on_a_finer_grid(netcdf):
    tiles = [netcdf(lat, lon, swh=6) for lat in (LAT, LAT + 11) for lon in (LON + 199, LON - 150)]
    wind = netcdf(np.arange(0, 21, 0.25), np.arange(170, 190, 0.25), u10=1, v10=0)
    sea, between = Forecast([*tiles, wind]).sea(EVERYTHING), np.linspace(0, 1, 9)
    assert sea.wave_m(179 + between, 10 + between, START) == near([6] * 9)


@pytest.mark.parametrize(("then", "expected_m"), [(12, 5), (36, TYPICAL_WAVE_M)])
def test_a_short_gap_is_bridged_though_the_box_changes(netcdf, then, expected_m):
    files = netcdf(LAT, LON, range(7), swh=4), netcdf(LAT, LON[2:], (then, then + 6), swh=6)
    for window in (EVERYTHING, Window(first_hour=START + 8)):
        assert wave_m(files, -25, 5, 9, window) == near(expected_m)


def test_a_gap_is_bridged_to_the_next_file_and_no_later_one(netcdf):
    files = [netcdf(LAT, LON[k:], (9 * k, 9 * k + 6), swh=m) for k, m in enumerate((2, 8, 2))]
    files.append(netcdf(LAT, LON, range(25), u10=0, v10=0))
    assert [wave_m(files, -25, 5, hours) for hours in (7, 8, 16)] == near([4, 6, 6])


def test_of_many_files_few_are_held_at_once(netcdf, monkeypatch):
    held, most, block, close = set(), [], Fields._block, Fields.close
    monkeypatch.setattr(Fields, "_block", lambda own, *rest: held.add(own) or block(own, *rest))
    monkeypatch.setattr(
        Fields, "close", lambda own: most.append(len(held)) or held.discard(own) or close(own)
    )
    Forecast([netcdf(LAT, LON, [hour], swh=2) for hour in range(9)]).sea(EVERYTHING)
    assert max(most) == 1 and not held


@given(st.integers(1, 8), st.integers(1, 8), st.sampled_from([200, 400]))
def test_thinning_loses_no_peak_and_makes_none_higher(netcdf, row, column, most):
    def height(hour, lat, lon):
        return 2 + 5 * ((lat == LAT[row]) & (lon == LON[column]))

    with mock.patch.object(forecast, "MAX_CELLS", most):
        sea = Forecast([netcdf(LAT, LON, swh=height)]).sea(EVERYTHING)
    assert sea.weather.rows_per_deg < 1
    assert sea.wave_m(LON[[column]], LAT[[row]], START) == near([7])
    assert heights_m(sea.weather.waves).max() == 7


@pytest.mark.parametrize(("most_held", "reads"), [(10**6, 3), (300, 7), (1, 12)])
def test_a_chunk_of_many_steps_is_not_unpacked_for_each(netcdf, monkeypatch, most_held, reads):
    def packed(dataset):
        dataset.swh.encoding |= {"zlib": True, "chunksizes": (5, 6, 6)}
        return dataset

    file = netcdf(LAT, LON, range(12), packed, swh=lambda hour, lat, lon: 1 + hour / 2 + lat / 4)
    monkeypatch.setattr("pilotage_envs.ship.netcdf_fields._MOST_HELD", most_held)
    with mock.patch.object(Fields, "_block", autospec=True, side_effect=Fields._block) as block:
        sea = Forecast([file]).sea(EVERYTHING)
    hours = np.arange(12.0)
    assert sea.wave_m(0 * hours - 25, 0 * hours + 4, START + hours) == near(2 + hours / 2)
    assert block.call_count == reads


def test_times_that_have_their_steps_in_them_do_not_get_them_again(netcdf):
    def with_steps(dataset):
        return dataset.assign_coords(step=("time", (dataset.time - dataset.time[0]).values))

    assert Forecast([netcdf(LAT, LON, (0, 6, 12), with_steps, swh=3)]).last_hour == START + 12


def test_a_navigator_reads_a_fine_file_as_finely_after_another_region(netcdf):
    wide = netcdf(np.arange(-90, 91), np.arange(360), range(0, 49, 24), swh=1)
    lat, lon = np.arange(39, 41.21, 0.02), np.arange(-41, -38.99, 0.02)
    fine = netcdf(lat, lon, range(0, 49, 24), swh=lambda hour, lat, lon: 2 + 7 * (lat > 41.05))
    navigator, hop = Navigator([wide, fine]), ((41.15, -40.9), (41.15, -39.1))
    first = navigator.route(*hop, method="shortest").as_dict()
    navigator.route((-30, 0), (-30, 5))
    again = navigator.route(*hop, method="shortest").as_dict()
    assert first["worst_wave_m"] == again["worst_wave_m"] == 9
    assert again["cost"] == pytest.approx(first["cost"], rel=1e-4)
    with mock.patch.object(Forecast, "sea", autospec=True, side_effect=Forecast.sea) as read:
        for hour in range(12):
            navigator.steer((40, -43 + hour / 4), (40, -38), f"2026-01-01T{hour:02}:00")
        navigator.route((-30, 0), (-30, 5))
    assert read.call_count == 1
