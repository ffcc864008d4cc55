"""`python -m pilotage.warm [WORLD...]` compiles worlds now, so that their first answer is quick."""

import sys

from pilotage.evaluation import evaluate
from pilotage.policy import BUNDLED


def warm(worlds: list[str]) -> None:
    for world in worlds or sorted(file.stem for file in BUNDLED.glob("*.onnx")):
        print(f"compiling {world}", file=sys.stderr)
        evaluate(world, episodes=1)
        if world == "ship":
            from pilotage.ship import route

            route("Rotterdam", "New York")


if __name__ == "__main__":
    warm(sys.argv[1:])
