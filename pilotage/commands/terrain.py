"""`pilotage terrain route`."""

import argparse
from typing import Any

from pilotage.commands import Answer, add_command, add_group, table

WORLD_OPTIONS = (
    "points",
    "points_crs",
    "cost",
    "moves",
    "max_slope_deg",
    "allow_water",
    "avoid",
    "crs",
    "height_unit",
)


def register(subparsers: Any) -> None:
    group = add_group(subparsers, "terrain", "Find a route across an elevation model.")
    parser = add_command(group, "route", "find a route, and compare it with the optimum", _route)
    parser.add_argument("dem", nargs="?", metavar="DEM", help="a raster (default: a sample)")

    add = parser.add_argument_group("where").add_argument
    add("--from", dest="start", metavar="PLACE", help="the start, as lat,lon")
    add("--via", action="append", default=[], metavar="PLACE", help="a checkpoint; repeatable")
    add("--to", dest="goal", metavar="PLACE", help="the goal")
    add("--points", metavar="FILE", help="all of them in order: GeoJSON, GPX, shapefile or CSV")
    add("--points-crs", metavar="CRS", help="the coordinate system of that file, if it has none")
    add("--crs", help="the raster's coordinate system, such as EPSG:32639, if it has none")
    add("--height-unit", metavar="UNIT", help="the unit of its heights, such as ft, if it has none")

    add = parser.add_argument_group("rules").add_argument
    add("--cost", choices=("tobler", "minetti", "classic"), help="time (default), energy or score")
    add("--moves", type=int, choices=(4, 8, 16), help="neighbours (default: 8; classic: 4)")
    add("--max-slope", dest="max_slope_deg", type=float, metavar="DEG", help="default: 45")
    add("--allow-water", action="store_true", default=None, help="cross large, exactly flat areas")
    add("--avoid", action="append", metavar="FILE", help="areas to keep out of; repeatable")

    add = parser.add_argument_group("answer").add_argument
    add("--method", choices=("qlearning", "policy", "optimal"), help="default: qlearning")
    add("--policy", metavar="FILE", help="a policy or a run to use instead of the bundled policy")
    add("--seed", type=int, default=0, metavar="S", help="for the random moves")
    add("--truth", metavar="TRAIL", help="a real trail to compare with")
    add("--buffer", type=int, action="append", metavar="CELLS", help="for --truth (default: 2, 5)")
    add(
        "-o",
        dest="out",
        action="append",
        default=[],
        metavar="FILE",
        help=".geojson .gpx .tif .png",
    )


def _route(arguments: argparse.Namespace) -> Answer:
    from pilotage.terrain.routing import route
    from pilotage_envs.errors import InputError
    from pilotage_envs.terrain.vectors import parse_place

    given = vars(arguments)
    world = {key: given[key] for key in WORLD_OPTIONS if given[key] is not None}
    places = [arguments.start, *arguments.via, arguments.goal]
    if places != [None, None]:
        if None in places or arguments.points:
            raise InputError("Give both --from and --to, or else --points.")
        world["places"] = [parse_place(place) for place in places]
    options = {key: given[key] for key in ("method", "policy", "truth", "out", "seed")}
    if arguments.buffer:
        options["buffers"] = arguments.buffer
    answer = route(arguments.dem, **options, **world)
    return Answer(answer, _text(answer))


def _text(answer: dict[str, Any]) -> str:
    unit, excess = answer["cost_unit"], answer["cost"] / answer["optimal_cost"] - 1
    rows = [
        ["method", answer["method"]],
        [f"cost ({unit})", answer["cost"]],
        [f"optimal cost ({unit})", answer["optimal_cost"]],
        ["above the optimum", f"{max(excess, 0):.2%}"],
        ["walking time (h)", answer["hours"]],
        ["length (m)", answer["length_m"]],
        ["up / down (m)", f"{answer['ascent_m']:,.0f} / {answer['descent_m']:,.0f}"],
        ["steepest ground", f"{answer['steepest_ground_deg']:.0f}°"],
        ["steepest move", f"{answer['steepest_move_deg']:.0f}°"],
    ]
    if truth := answer["truth"]:
        rows.append([f"trail's cost ({unit})", truth["cost"] or "crosses a void"])
        rows.append(["trail's length (m)", truth["length_m"]])
        for cells, share in truth["overlap"].items():
            near = "on the trail" if cells == "0" else f"within {cells} cells of it"
            rows.append([f"route {near}", f"{share:.0%}"])
    written = [f"Wrote {file}" for file in answer["files"]]
    return "\n".join([table(rows), *answer["notes"], *written])
