import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pilotage_envs.ascent.bodies import load_body
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.rockets import load_rocket
from pilotage_envs.ascent.units import to_si
from pilotage_envs.errors import InputError, NoAnswerError

ROCKET = """\
payload: 1 t
stages:
  - dry_mass: 0.5 t
    fuel_mass: 2000 kg
    thrust: 60 kN
    isp: 345 s
"""
BODY = """\
radius: 100 km
gm: 1e10 m^3/s^2
atmosphere:
  depth: 10 km
  molar_mass: 29 g/mol
  pressure_kpa: [[0, 1, 0, -0.0002], [10000, 0, 0, 0]]
  temperature_k: [[0, 200, 0, 0], [10000, 200, 0, 0]]
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("ascent") / "mine.yaml"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@given(
    st.floats(1e-3, 1e9),
    st.sampled_from(["", " ", "\u00a0"]),
    st.sampled_from(
        [
            ("km", "m", 1e3),
            ("kN", "N", 1e3),
            ("t", "kg", 1e3),
            ("m²", "m^2", 1),
            ("cm2", "m^2", 1e-4),
            ("°/s", "rad/s", 0.01745329252),
            ("km**3/s**2", "m^3/s^2", 1e9),
        ]
    ),
)
def test_quantities_become_si(number, gap, case):
    written, unit, factor = case
    assert to_si(f"{number}{gap}{written}", unit, "") == pytest.approx(number * factor)


@given(
    st.from_regex(r"[-0-9.e]{0,6} ?[a-zA-Z°µ]{0,4}[\^/*²0-9-]{0,2}[a-zC]{0,4}", fullmatch=True)
    | st.text()
)
def test_any_text_is_a_length_or_a_plain_refusal(text):
    try:
        assert Mission.of("Mun", altitude=text).altitude >= 7200
    except (InputError, NoAnswerError) as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    "content",
    [
        ROCKET.replace("\n", "\r\n"),
        ROCKET.encode("utf-8-sig"),
        ROCKET.encode("utf-16"),
        ROCKET.replace("kN", "KN").replace(" t\n", " Tonnes\n"),
        "---\n# mine\n" + ROCKET.replace(" kN", "kN").replace("345 s", "345") + "\n\n",
    ],
)
def test_a_rocket_saved_another_way_is_the_same(saved, content):
    clean = load_rocket(saved(ROCKET))
    assert (clean.payload, clean.stages[0].thrust, clean.name) == (1000, 60_000, "mine")
    assert load_rocket(saved(content)) == clean


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ROCKET.replace("60 kN", "60 kg"), "thrust: kg has the wrong dimension"),
        (ROCKET.replace("60 kN", "60"), "thrust: add a unit"),
        (ROCKET.replace("60 kN", "60 kNs"), "kNs is not a unit"),
        (ROCKET + "    solid: true", "last stage cannot be solid"),
        (ROCKET.replace("0.5 t", "0,5 t"), "no commas"),
        (ROCKET.replace("0.5 t", "0.5 tons"), "write t"),
        (ROCKET.replace("0.5 t", "-0.5 t"), "dry_mass"),
        (ROCKET.replace("0.5 t", "9**9**9 t"), "a number and a unit"),
        (ROCKET.replace("thrust", "trust"), "thrust"),
        (ROCKET.replace("    isp: 345 s\n", ""), "either isp or exhaust_speed"),
        (ROCKET + "    isp_sea_level: 400 s", "cannot exceed"),
        (ROCKET + "    thrust: 1 kN", "line 7.*set twice"),
        (ROCKET + "max_angle_of_attack: 5 percent", "wrong dimension"),
        ("stages: [{Dry_Mass: 0,875 t}]", "no commas"),
        (ROCKET + "    Thrust: 1 kN", "thrust is set twice"),
        ("payload: 5 mt", "several sizes"),
        (ROCKET + "drag_curve: [[1, 0.3], [0, 0.3]]", "rising Mach"),
        (ROCKET + ROCKET.split("stages:\n")[1] * 8, "at most 8"),
        (ROCKET.replace("    ", "\t"), "line 4"),
        (("# fusée\n" + ROCKET).encode("cp1252"), "UTF-8"),
        ("a: &a [1]\nb: *a", "aliases"),
        ("a: " + "[" * 900, "nested over 32 deep"),
        ("", "stages: Field required"),
        ("#" * 70_000, "64 KiB"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_rocket_file_is_named_with_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=f"mine.yaml.*{cause}") as error:
        load_rocket(saved(content))
    assert "\n" not in str(error.value)


@given(st.data())
def test_a_body_with_any_value_changed_is_read_or_refused(saved, data):
    values = yaml.safe_load(BODY)
    owner = data.draw(st.sampled_from([values, values["atmosphere"]]))
    junk = st.recursive(st.floats() | st.text(max_size=5), st.lists, max_leaves=9)
    owner[data.draw(st.sampled_from(sorted(owner)))] = data.draw(junk)
    try:
        assert load_body(saved(yaml.safe_dump(values))).radius > 0
    except InputError as error:
        assert "mine.yaml" in str(error)


def test_a_custom_body_needs_a_rocket_and_an_altitude(saved):
    assert Mission.of(saved(BODY), "lander", altitude="12km").world["pressure"][0] == 1000
    with pytest.raises(InputError, match="--rocket"):
        Mission.of(saved(BODY), altitude="12km")
    with pytest.raises(InputError, match="from 0 to the depth"):
        load_body(saved(BODY.replace("[10000, 0,", "[10, 0,")))


@pytest.mark.parametrize(
    ("kind", "cause", "body", "settings"),
    [
        (InputError, "inside Kerbin's atmosphere", "Kerbin", {"altitude": "69km"}),
        (InputError, "below Mun's peaks", "Mun", {"altitude": "7km"}),
        (InputError, "beyond Mun's sphere of influence", "Mun", {"altitude": "2300km"}),
        (InputError, "not above the launch site", "Mun", {"launch_altitude": "14km"}),
        (InputError, "wrong dimension", "Mun", {"altitude": "14 kg"}),
        (InputError, "Did you mean Minmus", "Minimus", {}),
        (InputError, "stage 1 needs isp_sea_level", "Duna", {"rocket": "tylo"}),
        (NoAnswerError, "cannot lift off from Kerbin", "Kerbin", {"rocket": "lander"}),
        (NoAnswerError, "even a perfect launch takes", "Tylo", {"rocket": "duna"}),
    ],
)
def test_a_mission_that_cannot_be_flown_says_why(kind, cause, body, settings):
    with pytest.raises(kind, match=cause):
        Mission.of(body, **settings)


def test_the_toy_is_the_original_planet_and_ship():
    toy = Mission.of("toy")
    assert (toy.body.gm, toy.body.radius, toy.body.spin, toy.altitude) == (1e8, 1000, 0, 500)
    assert (toy.delta_v, toy.ships()[0]["push"]) == pytest.approx((2000, 200))
    assert toy.delta_v - toy.bound() == pytest.approx(1626, abs=0.5)


def test_a_bodys_rocket_is_found_beside_it(tmp_path):
    (tmp_path / "mine.yaml").write_text(ROCKET)
    (tmp_path / "rock.yaml").write_text(f"{BODY}rocket: mine.yaml")
    assert load_rocket(load_body(tmp_path / "rock.yaml").rocket).name == "mine"
