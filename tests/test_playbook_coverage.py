"""Whatever the runner's tables list must be used in tests/playbooks, which both runners run.

Each name counts only where it is used as what it is: a filter after `|`, a keyword as a key.
"""

import re
from pathlib import Path

import pytest
import yaml

from harness import ROOT

CORPUS = Path(__file__).parent / "playbooks"
SOURCE = ROOT / "crates/playbook/src"
DECLARED = r'(?:function|tolerant|worldly|of_type!|comparison!)\(\s*"([^"]+)"'
# The constants that hold each kind of function, and how a template uses one.
FUNCTIONS = {
    "filter": ("FILTERS", r"\| ?(?:ansible\.builtin\.)?@(?![\w.])|\bmap\('@'"),
    "test": ("TESTS", r"\bis (?:not )?@(?!\w)|(?:select|reject)(?:attr\('[\w.]+', |\()'@'"),
    "method": ("METHODS", r"\.@\("),
    "function": ("FUNCTIONS|NOW", r"(?<![\w.])(?<!\| )@\("),
    "lookup": ("LOOKUPS|RANDOM_CHOICE", r"\b(?:lookup|query|q)\('@'|^with_@$"),
}


class AnyTag(yaml.BaseLoader):
    """Reads every scalar as text, under any tag."""


def parts(node):
    yield node
    if not isinstance(node, str):
        for part in [*node, *(node.values() if isinstance(node, dict) else [])]:
            yield from parts(part)


@pytest.fixture(scope="module")
def nodes():
    documents = [yaml.load(path.read_text(), AnyTag) for path in CORPUS.rglob("*.yml")]
    return list(parts([document for document in documents if document]))


def constants(folder, names):
    """The text of each constant with one of these names."""
    code = "\n".join(path.read_text() for path in (SOURCE / folder).rglob("*.rs"))
    pattern = rf"^(?:pub )?const (?:{names}):.*?(?=;\n(?:\n|\S|\Z))"
    return "".join(re.findall(pattern, code, re.DOTALL | re.MULTILINE))


def quoted(text):
    names = set(re.findall(r'"(\w+)"', text))
    assert names
    return names


@pytest.mark.parametrize("kind", FUNCTIONS)
def test_every_function_and_alias_has_a_case(nodes, kind):
    tables, use = FUNCTIONS[kind]
    names = " ".join(re.findall(DECLARED, constants("template", tables))).split()
    texts = [node for node in nodes if isinstance(node, str)]
    text = "\n".join(texts + [path.read_text() for path in CORPUS.rglob("*.j2")])
    unused = [
        name
        for name in names
        if not re.search(use.replace("@", re.escape(name)), text, re.MULTILINE)
    ]
    assert names
    assert unused == []


def test_every_function_is_in_a_table_that_is_checked():
    tables = "|".join(tables for tables, _ in FUNCTIONS.values())
    code = "".join(path.read_text() for path in SOURCE.rglob("template/**/*.rs"))
    checked = re.findall(DECLARED, constants("template", tables))
    assert set(re.findall(DECLARED, code)) - set(checked) == {"-"}


def test_every_keyword_has_a_case(nodes):
    lists = [node for node in nodes if isinstance(node, list)]
    entries = [entry for node in lists for entry in node if isinstance(entry, dict)]
    keys = {key for entry in entries for key in entry}
    controls = {key for entry in entries for key in entry.get("loop_control", {})}
    assert quoted(constants("load", "SHARED|OWN_KEYWORDS|BLOCK_PARTS")) - keys == set()
    assert quoted(constants("load", "LOOP_CONTROLS")) - controls == set()


def test_every_option_of_the_runners_own_modules_has_a_case(nodes):
    used = set()
    for task in [node for node in nodes if isinstance(node, dict)]:
        for key, given in task.items():
            module = key.removeprefix("ansible.builtin.")
            options = given if isinstance(given, dict) else []
            if isinstance(given, str):
                options = re.findall(r"(\w+)=", given) or ["file", "free_form"]
            used |= {module, *(f"{module}.{option}" for option in options)}
    table = re.findall(r'"(\w+)",\s*&\[(.*?)\]', constants("load", "BUILTINS"), re.DOTALL)
    listed = {module for module, _ in table}
    listed |= {f"{module}.{name}" for module, names in table for name in re.findall(r"\w+", names)}
    assert len(table) > 10
    assert sorted(listed - used) == []
