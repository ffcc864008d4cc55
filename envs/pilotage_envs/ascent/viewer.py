"""Pictures of a flight."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pilotage_envs.ascent.flight import Flight
from pilotage_envs.ascent.state import CIRCULARISE, CLIMB, COAST

PHASES = {
    CLIMB: ("climb", "#d95f02"),
    COAST: ("coast", "#1f78b4"),
    CIRCULARISE: ("circularise", "#7b3294"),
}
GREY = "#777777"


def draw(flight: Flight, baseline: Flight | None = None) -> Figure:
    """The path, the pitch in the climb, and where the Δv went; with a baseline in grey."""
    mission = flight.mission
    figure = Figure(figsize=(10, 6.5), layout="constrained")
    axes = figure.subplot_mosaic([["path", "path"], ["pitch", "losses"]])
    outcome = flight.failure or f"{flight.delta_v_used:,.0f} m/s"
    title = f"{mission.rocket.name}, {mission.body.name} to {mission.altitude / 1000:g} km"
    figure.suptitle(f"{title}: {outcome} (bound {mission.bound():,.0f})", parse_math=False)
    baseline = None if baseline is None or baseline.failure else baseline
    _path(axes["path"], flight, baseline)
    _pitch(axes["pitch"], flight, baseline)
    _losses(axes["losses"], flight, baseline)
    for panel in axes.values():
        panel.spines[["top", "right"]].set_visible(False)
    return figure


def _path(axes: Axes, flight: Flight, baseline: Flight | None) -> None:
    log, world = flight.log, flight.mission.world
    x, y = log["downrange"] / 1000, log["altitude"] / 1000
    if baseline:
        label = f"rule of thumb, {baseline.delta_v_used:,.0f} m/s"
        other = baseline.log
        axes.plot(other["downrange"] / 1000, other["altitude"] / 1000, GREY, lw=1, label=label)
    for phase, (name, colour) in PHASES.items():
        if (rows := np.flatnonzero(log["phase"] == phase)).size:
            part = slice(rows[0], rows[-1] + 2)
            axes.plot(x[part], y[part], colour, lw=2, label=name, marker="o", markevery=[-1], ms=4)
    staged = np.flatnonzero(np.diff(log["stage"])) + 1
    if staged.size:
        axes.plot(x[staged], y[staged], "kx", label="staging")
    left, right = axes.get_xlim()
    if world["air_top"]:
        axes.axhspan(0, world["air_top"] / 1000, color="#e3f0fa", zorder=0, label="atmosphere")
    if world["peaks"] > world["site"]:
        corner = (world["peaks"] - world["site"]) / world["slope"] / 1000
        line = np.array([world["site"], world["peaks"], world["peaks"]]) / 1000
        ends = [0, corner, max(corner, right)]
        axes.fill_between(ends, line, color="#d9d0c1", zorder=0.5, label="terrain rule")
    axes.axhline(world["target"] / 1000, color=GREY, ls=":", lw=1)
    axes.set(xlabel="downrange (km)", ylabel="altitude (km)", xlim=(left, right), ylim=(0, None))
    axes.legend(loc="lower right", ncols=2, fontsize="small")


def _pitch(axes: Axes, flight: Flight, baseline: Flight | None) -> None:
    climb, colour = flight.climb, PHASES[CLIMB][1]
    if baseline:
        other = baseline.climb
        axes.plot(other["time"], np.degrees(other["pitch"]), GREY, lw=1, label="rule of thumb")
    axes.plot(climb["time"], np.degrees(climb["pitch"]), colour, lw=2, label="pitch")
    path = np.degrees(flight.airflow[: len(climb)])
    axes.plot(climb["time"], path, colour, lw=1, ls="--", label="path over the ground")
    axes.set(xlabel="time in the climb (s)", ylabel="degrees above the horizon")
    axes.legend(fontsize="small", frameon=False)


def _losses(axes: Axes, flight: Flight, baseline: Flight | None) -> None:
    for shown, offset, colour in ((flight, -0.2, PHASES[CLIMB][1]), (baseline, 0.2, GREY)):
        if shown:
            losses = shown.losses()
            rows = np.arange(len(losses))
            bars = axes.barh(rows + offset, list(losses.values()), 0.38, color=colour)
            axes.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize="small")
            axes.set_yticks(rows, list(losses))
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set(xlabel="losses (m/s)")
