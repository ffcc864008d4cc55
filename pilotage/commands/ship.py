"""`pilotage ship route` and `pilotage ship steer`."""

import argparse
import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pilotage.commands import Answer, add_command, add_group, table

if TYPE_CHECKING:
    from pilotage.ship.planning import Route

_PLACE = "lat,lon, degrees and minutes with N/S/E/W, a port's name or its UN/LOCODE"
_TIME = "such as 2026-06-28T06:00, in UTC unless it says (default: the forecast's start)"
_PATIENCE_S = 5.0
_WAIT = "Working. A first run surveys the coast and compiles; a large forecast is slow to read."
_NAVIGATOR = (
    "weather", "simulate", "vessel", "speed_kn", "wave_limit_m", "avoid", "allow_ice", "policy",
)  # fmt: skip


def register(subparsers: Any) -> None:
    commands = add_group(subparsers, "ship", "Route a ship. Not for navigation.")
    parser = add_command(commands, "route", "Find a route through the weather.", _route)
    parser.add_argument("--from", dest="start", required=True, metavar="PLACE", help=_PLACE)
    parser.add_argument("--to", required=True, metavar="PLACE", help="the goal")
    parser.add_argument(
        "--via", action="append", default=[], metavar="PLACE", help="a call on the way; repeatable"
    )
    parser.add_argument("--depart", metavar="TIME", help=_TIME)
    parser.add_argument(
        "--method",
        choices=("policy", "optimal", "shortest"),
        default="policy",
        help="the route to give (default: policy); all three are compared",
    )
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help=".geojson, .gpx, .csv, a map (.png, .svg, .pdf) or an animation (.gif); repeatable",
    )
    _add_navigator(parser)
    parser = add_command(commands, "steer", "Give the next heading from where a ship is.", _steer)
    parser.add_argument("--at", required=True, metavar="PLACE", help=_PLACE)
    parser.add_argument("--to", required=True, metavar="PLACE", help="the goal")
    parser.add_argument("--time", metavar="TIME", help=_TIME)
    _add_navigator(parser)


def _add_navigator(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--weather",
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE",
        help="GRIB or NetCDF forecast files (default: a calm sea)",
    )
    add("--simulate", nargs="?", const=0, type=int, metavar="SEED", help="use simulated weather")
    add("--vessel", metavar="FILE", help="a YAML file with speed_kn and wave_limit_m")
    add("--speed", dest="speed_kn", type=float, metavar="KNOTS", help="in a calm (default: 14)")
    add(
        "--wave-limit",
        dest="wave_limit_m",
        type=float,
        metavar="METRES",
        help="the highest significant wave height that the ship may meet",
    )
    add(
        "--avoid",
        action="append",
        default=[],
        metavar="PASSAGE",
        help="a canal or strait not to use, such as suez, panama, kiel or hormuz; repeatable",
    )
    add("--allow-ice", action="store_true", help="let routes cross the polar ice area")
    add("--policy", metavar="FILE", help="a policy file or a run (default: the bundled policy)")


def _options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in _NAVIGATOR}


@contextmanager
def _answering() -> Iterator[None]:
    """Explains a long wait, and spares a short one the search for garbage among its imports."""
    notice = threading.Timer(_PATIENCE_S, print, [_WAIT], {"file": sys.stderr})
    if sys.stderr.isatty():
        notice.start()
    gc.disable()
    try:
        yield
    finally:
        notice.cancel()
        gc.freeze()
        gc.enable()


@_answering()
def _route(arguments: argparse.Namespace) -> Answer:
    from pilotage.ship.navigator import route
    from pilotage.ship.writers import check_output

    for file in arguments.output:
        check_output(file)
    journey = arguments.start, arguments.to, arguments.via, arguments.depart, arguments.method
    answer = route(*journey, **_options(arguments))
    answer.save(*arguments.output)
    files = [str(file) for file in arguments.output]
    wrote = [f"Wrote {', '.join(files)}."] if files else []
    return Answer({**answer.as_dict(), "files": files}, "\n".join([*_describe(answer), *wrote]))


def _describe(route: Route) -> list[str]:
    from pilotage.ship.planning import METHODS
    from pilotage.ship.seas import clock_time

    rows = [["method", "distance nm", "hours", "arrival UTC", "cost", "worst sea m"]]
    for method in METHODS:
        name = method + " (given)" * (method == route.method)
        if one := route.logbooks.get(method):
            arrival = clock_time(one.depart_hour + one.hours)
            figures = (f"{value:,.1f}" for value in (one.cost, one.wave_m.max()))
            rows.append([name, f"{one.run_nm[-1]:,.0f}", f"{one.hours:,.1f}", arrival, *figures])
        else:
            rows.append([name, "-", "-", "did not arrive", "-", "-"])
    leaving = f"Leaving {clock_time(route.logbook.depart_hour)} UTC at {route.speed_kn:g} kn"
    calls = [f"Calling at {berth.place}" for berth in route.berths[1:-1]]
    return [route.title, *calls, leaving, "", table(rows), "", *route.notes]


@_answering()
def _steer(arguments: argparse.Namespace) -> Answer:
    from pilotage.ship.navigator import steer

    one = steer(arguments.at, arguments.to, arguments.time, **_options(arguments))
    order = "The ship is at its goal."
    if one.heading_deg is not None:
        order = (
            f"Steer {round(one.heading_deg, 1) % 360:05.1f}° true for {one.leg_nm:.1f} nm, to"
            f" {one.next[1]:.4f},{one.next[0]:.4f} ({one.method})."
            f" {one.distance_to_go_nm:,.0f} nm to go."
        )
    if one.engine_kn is not None:
        order += f" Set the engine for {one.engine_kn:.1f} kn."
    return Answer(one._asdict(), "\n".join([order, *one.notes]))
