"""Reading the YAML that users write."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from pilotage_envs.errors import InputError

MAX_BYTES = 1 << 16
MAX_DEPTH = 32


class _Loader(yaml.SafeLoader):
    """YAML in which `1e6` and `012` are decimal, and a repeated key or an alias is a mistake."""

    _depth = 0

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            problem = f"{node.value!r:.40} is not a valid {node.tag.rpartition(':')[2]}"
            raise yaml.MarkedYAMLError(None, None, problem, node.start_mark) from error

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.peek_event().start_mark
        if self.check_event(yaml.AliasEvent):  # aliases can blow a small file up without bound
            raise yaml.MarkedYAMLError(None, None, "aliases are not supported", mark)
        if self._depth == MAX_DEPTH:
            raise yaml.MarkedYAMLError(None, None, f"nested over {MAX_DEPTH} deep", mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def parse_yaml(text: bytes | str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}.") from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{source} is not YAML text. Save it as UTF-8.") from error


def read_mapping(path: str | os.PathLike[str]) -> dict[str, Any]:
    file = Path(path)
    with file.open("rb") as stream:
        text = stream.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"{file} is larger than 64 KiB, the limit for a YAML file.")
    if file.suffix.lower() == ".json":  # it may be indented with tabs, which YAML forbids
        text = text.replace(b"\t", b" ")
    content = parse_yaml(text, str(file))
    if content is not None and not isinstance(content, dict):
        raise InputError(f"{file} must hold `key: value` lines, with a space after each colon.")
    return content or {}
