"""TensorBoard events: writing them, and reading them back for reports."""

import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter


class Board:
    """Writes at once and with no thread, so that a full disk is an error and not a hang."""

    def __init__(self, folder: Path, step: int = 0) -> None:
        """Events from `step` on that are already in `folder` are from lost work, and get hidden."""
        folder.mkdir(parents=True, exist_ok=True)
        self._file = folder / f"events.out.tfevents.{time.time_ns()}"
        self._write(file_version="brain.Event:2")
        self._write(step=step + 1, session_log=SessionLog(status=SessionLog.START))

    def _write(self, **fields: Any) -> None:
        with self._file.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())

    def curves(self, step: int, curves: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in curves.items()]
        self._write(step=step, summary=Summary(value=values))

    def picture(self, step: int, png: bytes) -> None:
        image = Summary.Image(encoded_image_string=png)
        self._write(step=step, summary=Summary(value=[Summary.Value(tag="policy", image=image)]))

    def settings(self, values: Mapping[str, Any]) -> None:
        simple = {k: v if isinstance(v, int | float) else f"{v!s:.1000}" for k, v in values.items()}
        self._write(summary=hparams_pb(simple))


class Means:
    """Curves averaged over the steps between two writes."""

    def __init__(self) -> None:
        self._values: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, curves: Mapping[str, float]) -> None:
        for tag, value in curves.items():
            self._values[tag].append(value)

    def take(self) -> dict[str, float]:
        values, self._values = self._values, defaultdict(list)
        return {tag: sum(part) / len(part) for tag, part in values.items()}


def read_curves(folder: Path) -> dict[str, list[tuple[int, float]]]:
    """Every curve in the folder as (step, value) pairs."""
    from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator

    events = EventAccumulator(str(folder), size_guidance={SCALARS: 0}).Reload()
    return {tag: [(e.step, e.value) for e in events.Scalars(tag)] for tag in events.Tags()[SCALARS]}
