"""One self-contained HTML page that compares runs."""

import base64
import mimetypes
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from pilotage.commands import cell
from pilotage.reporting import figures
from pilotage.reporting.groups import Group, find_runs, group_runs
from pilotage_envs.errors import InputError
from pilotage_envs.files import as_list, write_whole

PathLike = str | os.PathLike[str]
_SIGNATURE = b'<meta name="generator" content="Pilotage">'


def report(runs: PathLike | Sequence[PathLike], output: PathLike | None = None) -> dict[str, Any]:
    """Write the page. Runs that differ only in their seed count as repeats of one set-up.

    A folder that is not a run stands for the runs inside it. The page goes to `output`, or else to
    `report.html` in the one folder given, or else in the current one.
    """
    paths = [Path(path) for path in as_list(runs)]
    file = Path(output or (paths[0] if len(paths) == 1 else Path()) / "report.html")
    replaceable = output is not None and file.suffix.lower() in (".html", ".htm")
    return write_report(paths, file, replaceable)


def check_replaceable(file: Path) -> None:
    if file.is_file() and _SIGNATURE not in file.read_bytes():
        raise InputError(f"{file} exists and is not a Pilotage report, so it is not replaced.")


def write_report(paths: Sequence[Path], file: Path, replaceable: bool = False) -> dict[str, Any]:
    """Unless `replaceable`, a `file` that is there already must be an earlier report."""
    groups = group_runs(find_runs(paths))
    if not replaceable:
        check_replaceable(file)
    if mimetypes.guess_file_type(file)[0] not in (None, "text/html"):
        raise InputError(f"{file}: a report is a web page. End its name with .html.")
    worlds: dict[str, list[Group]] = {}
    for group in groups:
        worlds.setdefault(group.world, []).append(group)
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__name__, "."), autoescape=True)
    pages.filters |= {"cell": cell, "png": _data_address}
    write_whole(file, pages.get_template("page.html").render(worlds=worlds, figures=figures))
    rows = [{"world": g.world, "label": g.label, "runs": len(g.runs), **g.final()} for g in groups]
    return {"report": str(file), "groups": rows}


def _data_address(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
