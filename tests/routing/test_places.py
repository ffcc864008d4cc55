import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilotage_envs.errors import InputError
from pilotage_envs.ship.places import parse_place
from pilotage_envs.ship.ports import all_ports


@pytest.mark.parametrize(
    "text",
    [
        "-33.5,-70.25",
        " -33.5 , -70.25 ",
        "-33.5 -70.25",
        "(−33.5; −70.25)",
        "-33.5,289.75",
        "33.5S 70.25W",
        "33.5°s, 70.25°w",
        "33°30'S 070°15'W",
        "33° 30.0′ S, 70° 15′ 00″ W",
        "33-30S 70-15W",
        "3330S 07015W",
        "S33 30 W70 15",
        "70°15'W 33°30'S",
        "33.5S\u00a070.25W",
        (-33.5, -70.25),
    ],
)
def test_notations(text):
    assert parse_place(text)[:2] == pytest.approx((-33.5, -70.25))


@pytest.mark.parametrize("text", ["45°10'.5N 030°00'.3W", "4510.5N 03000.3W"])
def test_tenths_of_a_minute(text):
    assert parse_place(text)[:2] == pytest.approx((45.175, -30.005))


@given(st.floats(-90, 90), st.floats(-180, 179.99))
def test_positions_come_back(lat, lon):
    def minutes(value, letters):
        whole, part = divmod(round(abs(value) * 60_000), 60_000)
        return f"{whole}°{part / 1000:06.3f}'{letters[value < 0]}"

    assert parse_place(f"{lat},{lon}")[:2] == (lat, lon)
    place = parse_place(f"{minutes(lat, 'NS')} {minutes(lon, 'EW')}")
    assert place[:2] == pytest.approx((lat, lon), abs=1e-4)


@given(st.text(max_size=30) | st.text("0123456789.,- NSEW°'", max_size=20))
def test_any_text_is_a_place_or_a_short_error(text):
    try:
        place = parse_place(text)
    except InputError as error:
        assert str(error).count("\n") <= 1
    else:
        assert abs(place.lat) <= 90 and -180 <= place.lon < 180


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("120,30", "Latitude comes first"),
        ("51,9 4,4", "point for decimals"),
        ("51°54'", "only one angle"),
        ("51°70'N 4°E", "impossible minutes"),
        ("51N 4S", "one of E and W"),
        ("-51N 4E", "not a position"),
        ("", "not a position"),
        ("Roterdam", "Did you mean Rotterdam"),
        ("Portland", r"ambiguous(?s:.*)AUPTJ.*USPDX.*USPWM"),
        ("Kochi", r"ambiguous(?s:.*)INCOK.*JPKCZ"),
        ("Portsmouth", r"ambiguous(?s:.*)DMPOR.*GBPME"),
        ("Panama City", r"ambiguous(?s:.*)PAPTY.*USPCP"),
        ("Wilmington", r"ambiguous(?s:.*)USILG.*USILM"),
        ("Good Hope", r"ambiguous(?s:.*)Cape of Good Hope.*USGDH"),
        ("Houston, WA", "No port is called"),
        ("x" * 10_000, "at most 200"),
        ((float("nan"), 0), "off the globe"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_place(text)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("rotterdam", "NLRTM"),
        ("nl rtm", "NLRTM"),
        ("NEW  YORK", "USNYC"),
        ("Colón", "PAONX"),
        ("COLON", "PAONX"),
        ("Göteborg", "SEGOT"),
        ("København", "DKCPH"),
        ("Nukuʻalofa", "TOTBU"),
        ("St. Petersburg, Russia", "RULED"),
        ("Sydney, CA", "CASYD"),
        ("Sydney, Australia (AUSYD)", "AUSYD"),
        ("Seattle", "USSEA"),
        ("Oslo", "NOOSL"),
        ("Dunkirk", "FRDKK"),
        ("Dover", "GBDVR"),
        ("Algiers", "DZALG"),
        ("Alger", "DZALG"),
        ("Rome", "ITCVV"),
        ("Portland, OR", "USPDX"),
        ("Portland, Maine, USA", "USPWM"),
        ("Wilmington, NC", "USILM"),
        ("Los Angeles, CA", "USLAX"),
        ("Vancouver, BC", "CAVAN"),
        ("Sydney, NSW, Australia", "AUSYD"),
        ("Newcastle, NSW", "AUNTL"),
        ("Tanjung Perak", "IDSUB"),
        ("Busan, Korea", "KRPUS"),
        ("Busan, Korea, Republic of", "KRPUS"),
        ("Abidjan, Côte d'Ivoire", "CIABJ"),
        ("Newcastle, England", "GBNCL"),
        ("Port of Rotterdam", "NLRTM"),
        ("Port of Spain", "TTPOS"),
        ("London Gateway", "GBLGP"),
        ("Shanghai", "CNSHA"),
        ("CNSHG", "Shanghai"),
    ],
)
def test_ports(text, code):
    assert code in parse_place(text).port


def test_the_table_is_on_the_globe():
    assert len(all_ports()) > 3900
    assert all(abs(port.lat) <= 90 and abs(port.lon) <= 180 for port in all_ports())


@pytest.mark.parametrize(
    ("port", "neighbour"),
    [
        ("CASJF", "Come By Chance"),
        ("Haikou", "Haian"),
        ("Everett, WA", "Seattle"),
        ("Navegantes", "Itajai"),
        ("VCCRP", "VCKTN"),
    ],
)
def test_a_port_that_the_source_misplaces_is_by_its_neighbour(port, neighbour):
    assert math.dist(parse_place(port)[:2], parse_place(neighbour)[:2]) < 1.5


def test_hong_kong_is_its_harbour():
    assert "HKHKG" in parse_place("Hong Kong").port
