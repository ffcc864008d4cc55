"""Reading the YAML that users write."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from pilotage_envs.errors import InputError

MAX_BYTES = 1 << 16


class _Loader(yaml.SafeLoader):
    """YAML in which `1e6` is a number, and a repeated key or an alias is a mistake."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # aliases can blow a small file up without bound
            mark = self.peek_event().start_mark
            raise yaml.MarkedYAMLError(None, None, "aliases are not supported", mark)
        return super().compose_node(parent, index)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def parse_yaml(text: bytes | str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{source} is not YAML text. Save it as UTF-8.") from error


def read_mapping(path: str | os.PathLike[str]) -> dict[str, Any]:
    file = Path(path)
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is larger than 64 KiB, the limit for a YAML file.")
    content = parse_yaml(file.read_bytes(), str(file))
    if content is not None and not isinstance(content, dict):
        raise InputError(f"{file} must hold `key: value` lines, with a space after each colon.")
    return content or {}
