"""`pilotage cargo solve`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from pilotage.commands import Answer, add_command, add_group


def register(subparsers: Any) -> None:
    group = add_group(subparsers, "cargo", "Pack cargos into a target area.")
    parser = add_command(group, "solve", "Print a plan for a map, one move a line.", _solve)
    parser.add_argument(
        "map", type=Path, metavar="MAP", help="a grid of 0 (empty), r (target) and cargo numbers"
    )
    parser.add_argument(
        "--method",
        choices=("policy", "optimal"),
        default="policy",
        help="the learned policy (default; the exact solver steps in if it fails), or the solver",
    )
    parser.add_argument("--policy", metavar="FILE", help="a policy in place of the bundled one")
    parser.add_argument(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="when the exact solver gives up, and the policy too (default: 20)",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="also write the plan (.txt) or an animation (.gif); may be repeated",
    )


def _solve(arguments: argparse.Namespace) -> Answer:
    from pilotage.cargo.solving import TIME_LIMIT_S, plan_file, solve

    for file in arguments.output:
        plan_file(file, arguments.map)
    limit_s = TIME_LIMIT_S if arguments.time_limit is None else arguments.time_limit
    solution = solve(arguments.map, arguments.method, arguments.policy, limit_s)
    for file in arguments.output:
        solution.save(file)
    method = solution.method + (" (the policy failed)" * (solution.method != arguments.method))
    optimum = solution.optimal_moves or f"not found in {limit_s:g} s"
    print(f"method: {method}; moves: {len(solution.moves)}; optimum: {optimum}", file=sys.stderr)
    data = {
        "method": solution.method,
        "moves": [str(move) for move in solution.moves],
        "optimal_moves": solution.optimal_moves,
    }
    return Answer(data, str(solution))
