import csv
import json
import subprocess
import sys

import pytest
from PIL import Image

from pilotage.ascent.rehearsal import rehearse
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.rockets import EXAMPLES

QUICK = ("ascent", "optimize", "--flights", 800)


def test_it_answers_and_writes_a_script_a_picture_and_a_log(cli, tmp_path):
    script, picture, log = (tmp_path / "new" / name for name in ("a.ks", "a.PNG", "a.csv"))
    outputs = ("-o", script, "-o", picture, "-o", log)
    status, out, _ = cli(*QUICK, "--body", "mun", "--altitude", "14km", *outputs, "--json")
    answer = json.loads(out)
    assert (status, answer["method"]) == (0, "gradient")
    assert answer["delta_v_bound"] == pytest.approx(580.6, abs=0.05)
    assert answer["delta_v_used"] + answer["delta_v_left"] == pytest.approx(Mission.of().delta_v)
    assert 14_000 <= answer["periapsis_m"] <= answer["apoapsis_m"] < 14_500
    flown = rehearse(script.read_text(), Mission.of())
    assert flown.delta_v_used == pytest.approx(answer["delta_v_used"], rel=0.01)
    assert Image.open(picture).width > 800
    *_, last = csv.DictReader(log.read_text().splitlines())
    assert float(last["time_s"]) == pytest.approx(answer["seconds"])


def test_the_text_gives_the_losses_the_bound_and_the_terrain_rule(cli):
    status, out, _ = cli(*QUICK, "--body", "Minmus", "--method", "bandit", "--slope", 20)
    assert status == 0
    for words in (
        "method: bandit",
        "gravity loss",
        "drag loss",
        "steering loss",
        "174.9",
        "20° slope",
    ):
        assert words in out


def test_a_rocket_that_falls_short_gets_no_script(cli, tmp_path):
    rocket, script = tmp_path / "short.yaml", tmp_path / "launch.ks"
    rocket.write_text(
        (EXAMPLES / "orbiter.yaml").read_text().replace("payload: 4 t", "payload: 9 t")
    )
    script.write_text("kept")
    status, out, err = cli(*QUICK, "--body", "Kerbin", "--rocket", rocket, "-o", script)
    assert (status, out, script.read_text()) == (1, "", "kept")
    assert "short cannot reach orbit round Kerbin" in err and "m/s short" in err


def test_an_escape_is_no_orbit_even_where_no_sphere_of_influence_is_given(cli, tmp_path):
    body, rocket = tmp_path / "pebble.yaml", tmp_path / "rocket.yaml"
    body.write_text("{radius: 20 m, gm: 160 m^3/s^2, orbit: 1 m}")
    rocket.write_text("stages: [{dry_mass: 1 kg, fuel_mass: 1 kg, thrust: 100 N, isp: 300}]")
    status, _, err = cli(*QUICK, "--body", body, "--rocket", rocket, "--json")
    assert status == 1 and "needs less thrust" in err


def test_the_rule_of_thumb_answers_where_only_it_reaches_orbit(cli, tmp_path):
    (rocket := tmp_path / "odd.yaml").write_text("""stages:
    - {dry_mass: 130.72 kg, fuel_mass: 82.45 kg, thrust: 5713.7 N, isp: 769.89}
    - {dry_mass: 26.145 kg, fuel_mass: 470.68 kg, thrust: 10001 N, isp: 147.89}
    - {dry_mass: 5.229 kg, fuel_mass: 12.649 kg, thrust: 1089.5 N, isp: 237.16}
    """)
    mission = ("--body", "Tylo", "--rocket", rocket)
    answer = json.loads(cli("ascent", "optimize", *mission, "--flights", 1, "--json")[1])
    assert answer["method"] == "rule of thumb"
    assert answer["periapsis_m"] >= 15_000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("-o", "launch.txt"), "Use .ks"),
        (("--altitude", "14 s"), "wrong dimension"),
        (("--rocket", "absent.yaml"), "no such file"),
        (("--knots", 1), "knots"),
        (("--seed", -1), "seed"),
        (("--policy", "some.onnx"), "--method policy"),
    ],
)
def test_bad_input_is_one_line_and_status_2(cli, arguments, cause):
    status, _, err = cli(*QUICK, "--body", "Mun", *arguments)
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err


def test_answering_imports_neither_ray_nor_torch():
    code = (
        "import sys; from pilotage.ascent import optimize; optimize('toy', flights=1);"
        "import pilotage.ascent.pilots; assert not {'ray', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
