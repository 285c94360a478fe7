"""Writes which properties of a CloudFormation template are not shown.

That comes from AWS's resource schemas, which cfn-lint ships, and from botocore's models. With
--check it writes nothing, and fails when the committed file is out of date.
"""

import argparse
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from botocore.loaders import Loader
from operation_facts import is_marked

ROOT = Path(__file__).resolve().parent.parent
PROPERTIES = ROOT / "crates/template/src/secrecy/properties.txt"

# Much of what AWS withholds is only private, such as a function's code. Text under one of these
# names is a credential: it is never shown, and is taken out of AWS's messages too. The schemas
# leave some of these unmarked.
CREDENTIAL = re.compile(
    r"(password|passphrase|secret|secretstring|(?<!client)(?<!service)token"
    r"|(api|private|secret|preshared|access)key(value)?|userdata)$"
)
VARIABLES = re.compile(r"^environment$|environmentvariables$|^envvars$")
# These have no schema either, and are what a review most needs to see.
REVIEWED = re.compile(r"polic(y|ies)(document|text)?$|tags$|^eventpattern$")

Json = dict[str, Any]


def plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def marked_names(loader: Loader) -> dict[str, set[str]]:
    """By service: STRUCTURE/MEMBER, and each MEMBER that is more often marked than not."""
    found: dict[str, set[str]] = defaultdict(set)
    for service in loader.list_available_services("service-2"):
        model = loader.load_service_model(service, "service-2")
        names, votes = set(), Counter[str]()
        for structure, shape in model["shapes"].items():
            for key, member in shape.get("members", {}).items():
                marked = is_marked(model["shapes"], member)
                votes[key.lower()] += 1 if marked else -1
                if marked:
                    names.add(f"{structure}/{key}".lower())
        names |= {name for name, vote in votes.items() if vote >= 0}
        about = model["metadata"]
        for alias in (service, about["serviceId"], about.get("endpointPrefix", service)):
            found[plain(alias)] |= names
    return found


class Schema:
    """Finds the properties of one resource type that are not shown."""

    def __init__(self, schema: Json, marked: set[str]) -> None:
        self.schema, self.marked = schema, marked
        self.seen: set[tuple[str, str]] = set()

    def forms(self, node: Any, title: str = "", depth: int = 0) -> Iterator[tuple[str, Json]]:
        """What a property may be, through references, lists and alternatives, with its title."""
        if not isinstance(node, dict) or depth > 8:
            return
        if "$ref" in node:
            target: Any = self.schema
            for step in node["$ref"].split("/")[1:]:
                target = target.get(step, {})
            yield from self.forms(target, node["$ref"].split("/")[-1], depth + 1)
            return
        others = [it for key in ("oneOf", "anyOf", "allOf") for it in node.get(key, [])]
        for other in (node.get("items"), *others):
            yield from self.forms(other, title, depth + 1)
        yield title, node

    def titles(self) -> list[str]:
        """What an API may call the resource, and the input of the call that makes one."""
        noun = self.schema["typeName"].split("::")[-1]
        verbs, ends = ("Create", "Put"), ("Request", "Input", "Message")
        return [noun, *(f"{verb}{noun}{end}" for verb in verbs for end in ends)]

    def entries(self, parent: str, title: str, node: Json) -> Iterator[str]:
        if (parent, title) in self.seen and title:
            return
        self.seen.add((parent, title))
        for name, definition in node.get("properties", {}).items():
            forms, lower = list(self.forms(definition)), name.lower()
            types = str([form.get("type") for _, form in forms])
            has_members = any(form.get("properties") for _, form in forms)
            is_free = "object" in types and not has_members
            owners = [title] if parent else self.titles()
            spellings = {lower, *(f"{owner}/{name}".lower() for owner in owners)}
            marked = not spellings.isdisjoint(self.marked)
            is_variables = VARIABLES.search(lower) and ("array" in types or is_free)
            if "string" in types and CREDENTIAL.search(lower):
                yield f"!{parent}/{name}"
            elif not REVIEWED.search(lower) and (marked or is_free or is_variables):
                yield f"{parent}/{name}"
            for inner, form in forms if not lower.endswith("tags") else ():
                yield from self.entries(name, inner, form)

    def write_only(self) -> Iterator[str]:
        for pointer in self.schema.get("writeOnlyProperties", []):
            steps = ["", *(step for step in pointer.split("/")[2:] if step != "*")]
            yield "/".join(steps[-2:])


def properties_file(loader: Loader, header: str) -> str:
    marked = marked_names(loader)
    types: dict[str, set[str]] = defaultdict(set)
    for file in resources.files("cfnlint").joinpath("data/schemas/resources").iterdir():
        if file.name.endswith(".json"):
            document = json.loads(file.read_bytes())
            name = document["typeName"]
            if name.startswith("AWS::") and name != "AWS::CloudFormation::CustomResource":
                schema = Schema(document, marked[plain(name.split("::")[1])])
                types[name] |= {*schema.entries("", "", document), *schema.write_only()}
    lines = (
        " ".join([name, *sorted(it for it in entries if f"!{it}" not in entries)]) + "\n"
        for name, entries in sorted(types.items())
    )
    legend = "Each type, and its properties that are withheld, as PARENT/NAME. A ! marks a secret."
    return f"# {header}\n# {legend}\n{''.join(lines)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    sources = [f"{name}=={metadata.version(name)}" for name in ("botocore", "cfn-lint")]
    if not set(sources) <= set((ROOT / "requirements-dev.txt").read_text().split()):
        sys.exit("install the releases of botocore and cfn-lint that requirements-dev.txt pins")
    header = f"By tools/generate_properties.py, from {' and '.join(sources)}. Do not edit."
    text = properties_file(Loader(), header)
    if check and PROPERTIES.read_text() != text:
        sys.exit(f"{PROPERTIES} is out of date: run tools/generate_properties.py")
    if not check:
        PROPERTIES.write_text(text)


if __name__ == "__main__":
    main()
