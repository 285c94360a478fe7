"""Playbooks made from a seed. CORPUS_SEED picks another than the one that CI uses."""

import json
import os

SEED = int(os.environ.get("CORPUS_SEED", "1"))

VARIABLES = {"word": "Shop-Front 2", "count": 7, "zones": ["b", "A", "a"], "sizes": [3, 1, 2]}
VARIABLES |= {"app": {"name": "shop", "port": 80}, "lazy": "{{ count + 1 }}"}

# For each type, the expressions that give it. <T> stands for another of type T, and <*> for any.
LEAVES = {
    "int": ["0", "1", "2", "(-3)", "10", "count", "lazy", "app.port"],
    "float": ["0.5", "2.0", "(-1.25)", "1e3"],
    "text": ["''", "'a'", "'a b,c'", "' 12 '", "'yes'", "'é/x.y'", "word", "app['name']"],
    "bool": ["true", "false", "(missing is defined)"],
    "ints": ["[]", "[1, 1, 0]", "sizes"],
    "texts": ["[]", "['x', '']", "zones"],
    "dict": ["{}", "app", "{'port': [1], 'z': none}"],
}
FORMS = {
    "int": """<int> + <int>; <int> - <int>; <int> * <int>; <int> // <int>; <int> % <int>; <*> | int
        <text> | length; <ints> | sum; <ints> | max; <ints>[<int>]; <text>.find(<text>); <int> | abs
        <text>.count(<text>); <ints> | first; missing | default(<int>); <int> if <*> else <int>""",
    "float": """<int> / <int>; <float> * <int>; <float> % <int>; <float> // <float>; <*> | float
        <float> | round(1); <float> - <float>""",
    "text": """<*> ~ <*>; <text> + <text>; <*> | string; <text> | upper; <text> | title
        <text>[<int>:]; <text>[::-1]; <texts> | join(<text>); <*> | to_json; <*> | to_nice_json
        <text> | replace(<text>, <text>); <text>.strip(); <text> | b64encode; <text> | quote
        '%s=%03d' % (<text>, <int>); '{}:{}'.format(<*>, <*>); <text> | basename; <text> * 2
        <text> | regex_replace('[a-c]+', '-'); <*> | type_debug; <text>.zfill(<int>); <*> | to_yaml
        <text> | urlencode; <text> | center(<int>); <text> or <text>; <text> | normpath""",
    "bool": """<*> == <*>; <int> < <float>; <text> >= <text>; <ints> < <ints>; not <*>
        <text> in <texts>; <text> in <dict>; <text> in <text>; <bool> and <bool>; <*> is string
        <*> is number; <*> is sequence; <*> is truthy; <int> is even; <text> | bool
        <text>.startswith(<text>); <text> is search('[A-Z]'); <ints> is subset(<ints>)""",
    "ints": """<ints> + <ints>; <ints> | sort; <ints> | unique; <ints>[<int>:<int>]; [<int>, <int>]
        <ints> | select('gt', <int>) | list; <texts> | map('length') | list; <ints> | reverse | list
        [<ints>, <ints>] | flatten; <ints> | difference(<ints>) | sort""",
    "texts": """<text>.split(); <text>.split(','); <texts> | sort; <texts> | unique; <dict> | list
        <ints> | map('string') | list; <texts> | reject | list; <text> | list; [<text>, <text>]""",
    "dict": """<dict> | combine(<dict>); {<text>: <*>}; dict(<texts> | zip(<ints>))
        <dict> | dict2items | items2dict; <dict> | to_json | from_json""",
}


def expression(random, kind, depth):
    if kind == "*":
        kind = random.choice(list(LEAVES))
    if depth == 0 or random.random() < 0.15:
        return random.choice(LEAVES[kind])
    text = random.choice(FORMS[kind].replace("\n", ";").split(";")).strip()
    for inner in [*LEAVES, "*"]:
        while f"<{inner}>" in text:
            text = text.replace(f"<{inner}>", expression(random, inner, depth - 1), 1)
    return f"({text})"


def write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=1))
    return path


def expressions(random, folder, count):
    """Each expression must give the same value, or fail under both runners."""
    cases = [expression(random, "*", 3) for _ in range(count)]
    # One looping task costs Ansible far less than a task for each case.
    variables = {f"case{index}": "{{ [" + case + "] }}" for index, case in enumerate(cases)}
    task = {
        "debug": {"msg": "{{ lookup('vars', 'case' ~ index) }}"},
        "loop": cases,
        "loop_control": {"index_var": "index"},
        "ignore_errors": True,
    }
    play = {"hosts": "localhost", "gather_facts": False, "vars": VARIABLES | variables}
    return write(folder / "expressions.yml", [play | {"tasks": [task]}])


def precedence(random, folder, count):
    """Each variable is set in a few places, to the name of the place."""
    names = [f"v{index}" for index in range(count)]

    def at(place):
        return {name: place for name in names if random.random() < 0.09}

    for base in ("inventory", "."):
        for owner in ("all", "parent", "child", "sibling"):
            write(folder / base / f"group_vars/{owner}.yml", at(f"{base}/group_vars/{owner}"))
        write(folder / base / "host_vars/one.yml", at(f"{base}/host_vars"))
    child = {"vars": at("child"), "hosts": {"one": at("host")}}
    inventory = {
        "all": {"vars": at("all")},
        "sibling": {"vars": at("sibling"), "hosts": {"one": None}},
        "parent": {"vars": at("parent"), "children": {"child": child}},
    }
    write(folder / "inventory/hosts.yml", inventory)

    def show(name):
        values = ", ".join(f"{variable} | d('-')" for variable in names)
        return {"name": name, "debug": {"msg": "{{ [" + values + "] }}"}, "vars": at("task")}

    for role in ("listed", "needed", "included", "imported"):
        write(folder / f"roles/{role}/defaults/main.yml", at(f"{role} defaults"))
        write(folder / f"roles/{role}/vars/main.yml", at(f"{role} vars"))
        write(
            folder / f"roles/{role}/tasks/main.yml", [{"block": [show(role)], "vars": at("block")}]
        )
    write(folder / "roles/listed/meta/main.yml", {"dependencies": [{"role": "needed"}]})
    for name in ("file", "more", "extra"):
        write(folder / f"{name}.yml", at(name))
    write(folder / "part.yml", [show("in an include")])
    of_host = "{{ [" + ", ".join(f"hostvars.one.{name} | d('-')" for name in names) + "] }}"
    play = {
        "hosts": "one",
        "gather_facts": False,
        "vars": at("play"),
        "vars_files": ["file.yml"],
        "pre_tasks": [show("first"), {"include_vars": "more.yml"}, {"set_fact": at("fact")}],
        "roles": [{"role": "listed", "vars": at("role entry")} | at("role parameter")],
        "tasks": [
            {"include_role": {"name": "included"}, "vars": at("include_role")},
            {"import_role": {"name": "imported"}, "vars": at("import_role")},
            {"include_tasks": "part.yml", "vars": at("include_tasks")},
            show("last"),
            {"name": "hostvars", "debug": {"msg": of_host}},
        ],
    }
    return write(folder / "site.yml", [play]), ["-i", "inventory/hosts.yml", "-e", "@extra.yml"]
