# SPDX-License-Identifier: MIT
"""Prints what a YNL specification says, as C that compiles only if the header agrees."""

import sys
from collections.abc import Iterator
from typing import Any

import yaml

Node = dict[str, Any]


def c_name(*parts: str) -> str:
    return "_".join(part.rstrip("-") for part in parts).upper().replace("-", "_")


def numbers(spec: Node) -> Iterator[tuple[str, int, str]]:
    """Each name, its number, and the type if it is an attribute."""
    family = spec["name"]
    yield c_name(family, "family-version"), spec["version"], ""
    for definition in spec["definitions"]:
        prefix = definition.get("name-prefix", f"{family}-{definition['name']}")
        for place, entry in enumerate(definition["entries"]):
            name = entry if isinstance(entry, str) else entry["name"]
            yield c_name(prefix, name), 1 << place if definition["type"] == "flags" else place, ""
    for group in spec["attribute-sets"]:
        for number, attribute in enumerate(group["attributes"], 1):
            yield c_name(family, "a", group["name"], attribute["name"]), number, attribute["type"]
    for number, operation in enumerate(spec["operations"]["list"], 1):
        yield c_name(family, "cmd", operation["name"]), number, ""


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        spec = yaml.safe_load(file)
    print(f"#include <linux/safedma.h>\n#include <{spec['uapi-header']}>")
    for name, number, kind in numbers(spec):
        print(f'_Static_assert({name} == {number}, "{kind}");')
    texts = {c_name(spec["name"], "family-name"): spec["name"]}
    for group in spec["mcast-groups"]["list"]:
        texts[c_name(spec["name"], "mcgrp", group["name"])] = group["name"]
    for name, text in texts.items():
        print(f'_Static_assert(!__builtin_strcmp({name}, "{text}"), "");')


if __name__ == "__main__":
    main()
