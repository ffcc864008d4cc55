"""`pilotage lander`."""

import argparse
from typing import Any

from pilotage.commands import Answer, add_command, add_group, table


def register(subparsers: Any) -> None:
    group = add_group(subparsers, "lander", "Fly the lunar lander.")
    play = add_command(group, "play", "Watch a policy land, or two side by side.", _play)
    play.add_argument(
        "--policy",
        metavar="FILE",
        action="append",
        default=[],
        help="default: the bundled one; give two to compare them on the same seeds",
    )
    play.add_argument("--episodes", metavar="N", type=int, default=3, help="default: 3")
    play.add_argument("--seed", metavar="S", type=int, default=0, help="the first episode's")
    play.add_argument(
        "-o", "--output", metavar="FILE", help="an .mp4, .gif or .webp; default: a window"
    )


def _play(arguments: argparse.Namespace) -> Answer:
    from pilotage.lander import play

    flown = play(arguments.policy, arguments.output, arguments.episodes, arguments.seed)
    rows = [
        [seed, *returns] for seed, returns in zip(flown["seeds"], flown["returns"], strict=True)
    ]
    return Answer(flown, table([["seed", *flown["policies"]], *rows]))
