"""The records that kernels work on. All is SI, with angles in radians.

Flight is in the equator's plane, eastwards. Kernels compile these constants in, and naming
`pilotage_envs.jit` here is what renews their cache when this file changes.
"""

import numpy as np

MAX_STAGES = 8
AIR_CELLS = 2048
MACH_CELLS, TOP_MACH = 512, 16.0
MAX_CLIMB_STEPS = 1500
MAX_MOVES = 20_000

# A flight's phases, then its endings. In FREE flight no autopilot watches for a phase's end.
FREE, CLIMB, COAST, CIRCULARISE, ORBIT, CRASHED, NO_FUEL, BROKE_UP, ESCAPED, TOO_LONG = range(10)

THROTTLE_BAND = 0.1
"""The throttle closes over this last share of the limit on dynamic pressure."""
THICK_AIR_PA = 10_000.0
"""Below this dynamic pressure, the limit on angle of attack widens in inverse proportion."""
LIFT_RANGE = (-0.5, 0.9)
"""The sine of the pitch stays within this while circularising, so that speed always grows."""

WORLD = np.dtype(
    [
        ("gm", "f8"),
        ("radius", "f8"),
        ("spin", "f8"),
        ("influence", "f8"),  # the altitude at which the sphere of influence ends
        ("air_top", "f8"),
        ("site", "f8"),  # the altitude of the launch
        ("ground", "f8"),  # the altitude of a crash
        ("slope", "f8"),  # the terrain line rises by this much a metre...
        ("peaks", "f8"),  # ...from the site up to this altitude
        ("target", "f8"),  # the periapsis to reach
        ("aim", "f8"),  # the altitude that guidance aims for: a little more
        ("bound", "f8"),
        ("interval", "f8"),  # the time between pitch commands in the climb
        ("settle", "f8"),  # the shortest time over which guidance corrects an error
        ("max_q", "f8"),
        ("max_attack", "f8"),
        ("max_turn", "f8"),
        ("stages", "i8"),
        ("wet", "f8", MAX_STAGES),  # the whole ship's mass at ignition...
        ("dry", "f8", MAX_STAGES),  # ...and at burnout
        ("thrust", "f8", MAX_STAGES),  # in vacuum
        ("exhaust", "f8", MAX_STAGES),  # in vacuum
        ("lapse", "f8", MAX_STAGES),  # the share of thrust lost to each pascal
        ("solid", "i8", MAX_STAGES),
        ("area", "f8", MAX_STAGES),
        ("later", "f8", MAX_STAGES),  # the Δv of the stages above
        ("pressure", "f8", AIR_CELLS + 1),  # evenly spaced from 0 to air_top
        ("density", "f8", AIR_CELLS + 1),
        ("slowness", "f8", AIR_CELLS + 1),  # 1 / the speed of sound
        ("drag_curve", "f8", MACH_CELLS + 1),  # evenly spaced from 0 to TOP_MACH
    ],
    align=True,
)

SHIP = np.dtype(
    [
        ("time", "f8"),
        ("altitude", "f8"),
        ("downrange", "f8"),  # over the turning ground, at sea level
        ("up", "f8"),  # velocity, in a frame that does not turn
        ("east", "f8"),
        ("mass", "f8"),
        ("pitch", "f8"),  # above the horizon
        ("turn", "f8"),  # the rate of pitch
        ("throttle", "f8"),
        ("thrust_scale", "f8"),  # how this ship differs from its file
        ("drag_scale", "f8"),
        ("push", "f8"),  # the acceleration that full throttle would give
        ("drag", "f8"),  # deceleration for each m/s of airspeed
        ("density", "f8"),
        ("q", "f8"),  # dynamic pressure
        ("intrusion", "f8"),  # the worst depth below the terrain line ÷ time; negative when clear
        ("overshoot", "f8"),  # how far past the aim a solid booster took the apoapsis
        ("stage", "i8"),
        ("phase", "i8"),
        ("steps", "i8"),  # pitch commands flown
        ("moves", "i8"),  # integration steps taken
    ],
    align=True,
)

NO_LOG = np.zeros(0, SHIP)
