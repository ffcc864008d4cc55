"""`pilotage ascent`."""

import argparse
from typing import Any

from pilotage.commands import Answer, add_command, add_group, table


def register(subparsers: Any) -> None:
    group = add_group(subparsers, "ascent", "Launch a rocket in Kerbal Space Program.")
    summary = "Find the cheapest way to orbit, and write a kOS script that flies it."
    parser = add_command(group, "optimize", summary, _optimize)
    add = parser.add_argument
    add("--body", required=True, metavar="NAME", help="a stock body, toy, or a YAML file")
    add("--altitude", help="the periapsis to reach, such as 14km (default: a usual low orbit)")
    add("--rocket", metavar="FILE", help="a YAML file or an example (default: the body's example)")
    add("--launch-altitude", metavar="HEIGHT", help="the site's height above sea level (default 0)")
    terrain = parser.add_mutually_exclusive_group().add_argument
    terrain("--flat", action="store_true", help="drop the terrain rule and the turn-rate limit")
    terrain(
        "--slope",
        type=float,
        dest="slope_deg",
        metavar="DEGREES",
        help="stay above a line this steep, from the site up to the highest peaks (default 10)",
    )
    add(
        "--method",
        choices=("gradient", "bandit", "policy"),
        default="gradient",
        help="how to find the pitch programme (default: gradient)",
    )
    add("--policy", metavar="FILE", help="for --method policy (default: the bundled one)")
    add("--knots", type=int, metavar="N", help="knots in the pitch programme (default 10)")
    add("--flights", type=int, metavar="N", help="trial flights to simulate (default 10000)")
    add("--seed", type=int, metavar="S", help="the optimiser's seed (default 0)")
    add(
        "-o",
        "--output",
        action="append",
        dest="outputs",
        metavar="FILE",
        help="write the script (.ks), a picture (.png, .svg, .pdf) or the flight's log (.csv)",
    )


def _optimize(arguments: argparse.Namespace) -> Answer:
    from pilotage.ascent import optimize

    given = {key: value for key, value in vars(arguments).items() if value is not None}
    del given["handler"], given["json"]
    data = optimize(**given).summary()
    figures = {
        "used": data["delta_v_used"],
        "used by the script": data["delta_v_script"],
        "left": data["delta_v_left"],
        **{f"{cause} loss": loss for cause, loss in data["losses"].items()},
        "impulsive bound": data["delta_v_bound"],
    }
    if data["method"] == "policy":
        figures["gradient method"] = data["delta_v_gradient"]
    figures["rule of thumb"] = data["delta_v_rule_of_thumb"]
    rows = [
        (name, "fails" if value is None else f"{value:,.1f}") for name, value in figures.items()
    ]
    orbit = f"{data['periapsis_m'] / 1000:,.2f} × {data['apoapsis_m'] / 1000:,.2f} km"
    lines = [
        f"{data['rocket']} reaches {orbit} round {data['body']} in {data['seconds']:,.0f} s"
        f" (method: {data['method']}).",
        table([("Vacuum Δv", "m/s"), *rows]),
    ]
    if data["launch_altitude_m"]:
        lines.append(f"The site is {data['launch_altitude_m']:,.6g} m above sea level.")
    if data["thrust_limit_n"]:
        lines.append(f"The script holds the thrust to {data['thrust_limit_n'] / 1000:,.3g} kN.")
    elif (least := data["least_first_stage_throttle"]) < 0.99:
        lines.append(
            f"The first stage throttles down to {least:.0%}. If it cannot, give it `solid: true`."
        )
    if arguments.flat:
        lines.append("Flat ground is assumed: in the game, this flight may hit terrain.")
    elif data["terrain_top_m"]:
        lines.append(
            f"It stays above a {data['terrain_slope_deg']:g}° slope from the site up to"
            f" {data['terrain_top_m']:,.0f} m, which clears the peaks."
        )
    written = ", ".join(arguments.outputs or ())
    if data["delta_v_script"] is None:
        lines.append("It has too little to spare for a kOS script, which fails in rehearsal.")
    elif not written:
        lines.append("Add -o launch.ks for the kOS script.")
    lines += [f"Wrote {written}."] if written else []
    return Answer(data, "\n".join(lines))
