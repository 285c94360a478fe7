"""Past a limit in docs/limits.md, settle refuses by name, under a cap on memory and time."""

import json
import resource
import subprocess

import pytest

MEMORY = 2 << 30
SECONDS = 30
BIG = "('a' * 60000000)"
COMMAS = "(',' * 60000000)"
LOOKING_UP = "{% for a in range(99) %}{% set a = lookup('template', 'NEXT.j2') %}{% endfor %}"
RESOURCE = "Resources: {A: {Type: 'AWS::SNS::Topic'}}\n"


def play(*tasks, **variables):
    return json.dumps([{"hosts": "localhost", "vars": variables, "tasks": tasks}], indent=1)


def showing(template, **variables):
    return {"site.yml": play({"debug": {"msg": template}}, **variables)}


def hosts(text):
    return showing("") | {"hosts": text, "ansible.cfg": "[defaults]\ninventory = hosts"}


def doubling(first, count=40):
    return f"- &a0 {first}\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(count))


def anchored(depth, inside):
    return "".join(f"&a{n} [" for n in range(depth)) + inside + "]" * depth


PLAYBOOKS = {
    "size": ({"site.yml": "- a\n" * 5_000_000}, "larger than 16 MiB"),
    "brackets": ({"site.yml": "[" * 1_000_000}, "site.yml:1"),
    "dashes": ({"site.yml": "- " * 1_000_000}, "nested more than 64"),
    "aliases": ({"site.yml": doubling("x")}, "aliases expanded"),
    "aliased text": (
        {
            "site.yml": "- hosts: localhost\n  name:\n"
            + doubling("x" * 10**6, 15).replace("- ", "  - ")
        },
        "aliases expanded",
    ),
    "loop": ({"site.yml": play({"debug": {}, "loop": "{{ range(999999) }}"})}, "100000 items"),
    "sequence": ({"site.yml": play({"debug": {}, "with_sequence": "end=99999999"})}, "items"),
    "nested loops": (
        {"site.yml": play({"debug": {}, "with_nested": ["{{ range(9999) }}"] * 3})},
        "items",
    ),
    "includes": (
        {"site.yml": play({"import_tasks": "0.yml"}), "40.yml": "- debug:"}
        | {f"{n}.yml": f"- import_tasks: {n + 1}.yml\n" * 2 for n in range(40)},
        "500000 tasks",
    ),
    "hosts": (hosts("".join(f"h{n}-[1:9999]\n" for n in range(9999))), "200000 hosts"),
    "groups": (
        hosts("[g0]\nh\n" + "".join(f"[g{n + 1}:children]\ng{n}\n" for n in range(50_000))),
        "64 deep",
    ),
    "subscripts": ({"site.yml": f"- hosts: a***{'[0]' * 100_000}"}, "wildcards"),
    "files": (
        showing("{{ lookup('template', '0.j2') }}")
        | {f"{n}.j2": LOOKING_UP.replace("NEXT", str(n + 1)) for n in range(6)}
        | {"6.j2": "{% set a = range(999999) %}"},
        "steps",
    ),
    "negations": (showing("{{ " + "not " * 9_900 + "1 }}"), "200 deep"),
    "choices": (showing("{{ " + "1 if 1 else " * 2_400 + "1 }}"), "deep"),
    "branches": (showing("{% if 0 %}" + "{% elif 0 %}" * 20_000 + "{% endif %}"), "at most"),
    "macro": (showing("{% macro a() %}{{ a() }}{% endmacro %}{{ a() }}"), "200 deep"),
    "copies": (showing(f"{{{{ [{BIG}] * 999999 }}}}"), "256 MiB"),
    "joined": (showing(f"{{{{ ([{BIG}] * 999999) | join }}}}"), "MiB"),
    "separator": (showing(f"{{{{ range(999999) | join({BIG}) }}}}"), "MiB"),
    "characters": (showing(f"{{{{ {BIG} | list }}}}"), "1000000 items"),
    "split": (showing(f"{{{{ {COMMAS}.split(',') }}}}"), "1000000 items"),
    "lines": (showing("{{ (n * 60000000).splitlines() }}", n="\n"), "1000000 items"),
    "matches": (showing(f"{{{{ {COMMAS} | regex_findall(',') }}}}"), "1000000 items"),
    "padded": (showing("{{ (['a'] * 999999) | map('center', 9999999) }}"), "steps"),
    "emitted": (
        showing(f"{{% set a = {BIG} %}}{{% for i in range(999) %}}{{{{ a ~ i }}}}{{% endfor %}}"),
        "steps",
    ),
    "flattened": (showing("{{ ([[0] * 999999] * 999999) | flatten }}"), "parts"),
    "summed": (showing("{{ ([[0] * 999999] * 999999) | sum(start=[]) }}"), "items"),
    "permutations": (showing("{{ range(99) | permutations }}"), "items"),
    "query": (showing("{{ 1 | json_query('[' * 99999) }}"), "json_query"),
    "json": (showing("{{ ('[' * 99999) | from_json }}"), "from_json"),
}
TEMPLATES = {
    "size": (RESOURCE + "#" * (17 << 20), "larger than 16 MB"),
    "yaml": (RESOURCE + "Metadata:\n" + "- " * 1_000_000, "nested more than 100"),
    "json": ('{"a":' * 1_000_000, "nested more than 127"),
    "aliases": (RESOURCE + "Metadata:\n" + doubling("x"), "aliases expanded"),
    "anchors": (RESOURCE + "Metadata: " + anchored(95, "a," * 900_000), "anchors"),
}
WORLDS = {
    "size": ("#" * (5 << 20), "at most 4 MB"),
    "nesting": ("events: [{input: " + "[" * 100_000, "world.yml:1"),
    "aliases": ("events:\n- input:\n   a:\n" + doubling("x").replace("- ", "   - "), "world.yml"),
    "counts": (
        "clusters:\n" + "".join(f"- {{name: c{n}, count: 10000}}\n" for n in range(9999)),
        "in all",
    ),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


@pytest.fixture
def refused(settle, environment, tmp_path):
    def check(files, arguments, reason):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        finished = subprocess.run(
            [settle, *arguments],
            cwd=tmp_path,
            env=environment,
            preexec_fn=cap,
            capture_output=True,
            text=True,
            check=False,
        )
        printed = finished.stdout[-600:] + finished.stderr[-600:]
        assert (finished.returncode, reason in printed) == (2, True), printed

    return check


@pytest.mark.parametrize("case", PLAYBOOKS)
def test_playbook(refused, case):
    files, reason = PLAYBOOKS[case]
    refused(files, ["run", "site.yml"], reason)


@pytest.mark.parametrize("case", TEMPLATES)
def test_template(refused, case):
    text, reason = TEMPLATES[case]
    refused({"stack.yml": text}, ["check", "stack.yml", "--offline"], reason)


@pytest.mark.parametrize("case", WORLDS)
def test_world(refused, case):
    text, reason = WORLDS[case]
    refused(showing("") | {"world.yml": text}, ["run", "site.yml", "--sandbox=world.yml"], reason)
