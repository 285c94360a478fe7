//! The runs have no modules, so nothing that a changed sample says can start a command or a call.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fastrand::Rng;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, pending, ready};
use serde_json::json;
use settle_playbook::registry::{Module, Registry};
use settle_playbook::{Options, Playbook};
use tempfile::TempDir;
use tokio::sync::Notify;

use super::{fuzz, fuzz_samples, samples};

const YAML: &str =
    "- : [ ] { } , &a *a <<: !unsafe !vault !!int !!float ? | >- # --- ... 0x 1:2 2020-13-01";
const JINJA: &str =
    "{{ }} {% %} {# #} ( ) [ ] { } | . , : = * ** ~ % // - not if else is in none omit";
const PLAY: &str = "- {hosts: localhost, gather_facts: false, ";
const VALUES: &str = r"0; 1; -1; 2; 7; 64; -400; 9223372036854775807; (-9223372036854775807 - 1); 0.5
    1e308; (1e308 * 10); ('nan' | float); true; none; omit; missing; ''; ' '; 'é'; 'İß😀'; 'a'; ','
    '/'; '../a/./b.c'; 'C:\\é'; '1.2-é'; '%'; '%é'; '%Y-%m-%d'; '2024-02-30'; '2 Gé'; '(é)|'; '\\1'
    '-9'; 'a=é'; 'http://é:9/?#'; 'a.0'; 'upper'; 'eq'; []; [1, 'a']; ['b', 'a', none]; [[], [1, 2]]
    [3, 1.5, 'nan' | float]; (1, 2); {}; {'a': 1}; {1: {'a': [2]}}; [{'a': 1}, {'key': [], 'value': 2}]
    ('0001-01-01 00:00:00' | to_datetime); ('9999-12-31 23:59:59' | to_datetime); namespace(a=1)
    (now() - ('2000-01-01 00:00:00' | to_datetime)); hostvars; hostvars.localhost";

/// A clock that never waits, and that interrupts a run which would wait for ever.
#[derive(Default)]
struct NoModules {
    sleeps: AtomicUsize,
    enough: Notify,
}

impl Registry for NoModules {
    fn find(&self, _: &str) -> Option<Arc<dyn Module>> {
        None
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn sleep(&self, _: Duration) -> BoxFuture<'_, ()> {
        if self.sleeps.fetch_add(1, Ordering::Relaxed) < 20 {
            return ready(()).boxed();
        }
        self.enough.notify_one();
        pending().boxed()
    }
}

struct Project(TempDir, tokio::runtime::Runtime);

impl Project {
    fn new(playbook: &str) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let project = Self(tempfile::tempdir().unwrap(), runtime);
        project.write("site.yml", playbook.as_bytes());
        project
    }

    fn showing(template: &str) -> Self {
        Self::new(&format!("{PLAY}tasks: [{{debug: {{msg: \"{template}\"}}}}]}}"))
    }

    fn write(&self, name: &str, content: &[u8]) -> String {
        let path = self.0.path().join(name);
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    fn run(&self, options: Options) {
        let (modules, events) = (NoModules::default(), AtomicUsize::new(0));
        let listener = |_| events.store(1, Ordering::Relaxed);
        let playbook = Playbook::load(&self.0.path().join("site.yml"), &options, &modules);
        self.1.block_on(playbook.run(&listener, modules.enough.notified().boxed()));
        assert!(events.into_inner() > 0);
    }

    fn run_with(&self, value: &[u8]) {
        let variables = json!({"v": String::from_utf8_lossy(value)}).to_string();
        self.run(Options { extra_variables: vec![variables], ..Options::default() });
    }
}

fn corpus(is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    samples(&["tests/playbooks"], is_wanted)
}

#[test]
fn playbooks() {
    let project = Project::new("");
    let texts = corpus(|text| text.contains("hosts:"));
    let excerpts: Vec<_> = (texts.iter().flat_map(|text| text.split("\n    - ").skip(1)))
        .map(|task| format!("- hosts: localhost\n  tasks:\n    - {task}"))
        .collect();
    let words = format!("{YAML} block loop when until vars tags with_dict name args action");
    for (name, samples) in [("playbooks", texts), ("tasks", excerpts)] {
        fuzz_samples(name, &samples, &words, |case| {
            project.write("site.yml", case);
            project.run(Options::default());
        });
    }
}

#[test]
fn files_of_variables() {
    let project = Project::new(&format!("{PLAY}vars_files: [v.yml], tasks: [{{debug: }}]}}"));
    let mut samples = corpus(|text| text.len() < 600 && text.contains(": "));
    samples.push(r#"{"a": ["\ud83d\ude00\\", 1e3, {"b": null}]}"#.into());
    samples.push(
        "a: &a {b: [\n1,\n]}\nc: {<<: *a, d: 'e\nf', g: 1:30.5, h: 0b1_0, i: 2020-01-01}".into(),
    );
    fuzz_samples("variables", &samples, YAML, |case| {
        project.write("v.yml", case);
        project.run(Options::default());
    });
}

#[test]
fn inventories() {
    let project = Project::new(
        "- {hosts: 'all[0:2]', gather_facts: false, tasks: [{debug: {msg: '{{ [groups, group_names] }}'}}]}",
    );
    let mut samples = corpus(|text| text.contains(":children]") || text.contains("children:"));
    samples.push("a[01:03]b[x:z:2]:22 c=\"[1, (2,), {'d': -0x1_0}]\" e='\\x41\\u00e9'\n[g:vars]\nf=1e3 # h\n[g]".into());
    fuzz_samples(
        "inventories",
        &samples,
        "[ ] : = # ; ( { , :vars :children all ungrouped [0:9]",
        |case| {
            project.run(Options {
                inventories: vec![project.write("hosts", case)],
                ..Options::default()
            });
        },
    );
}

#[test]
fn host_patterns() {
    let project = Project::new("- {hosts: '{{ v }}', gather_facts: false}");
    let samples = ["all:&web*:!db[0:1]", r"~w(e|a)b\d$,::1", "web[-1] web[1:] w?b[a-c]"];
    fuzz_samples("patterns", &samples, "[ ] : , & ! ~ * ? ( [0]", |case| {
        project.run(Options {
            inventories: vec!["web1,web2,db".into()],
            extra_variables: vec![json!({"v": String::from_utf8_lossy(case)}).to_string()],
            ..Options::default()
        });
    });
}

#[test]
fn key_value_arguments() {
    let project = Project::showing("{{ a }}");
    let samples =
        [r#"a="b \"c\" {{ 1 }}" d='\x41\u00e9\n' e={% if 1 %}f{% endif %} \ g"#, "a=1 \\\n b=2"];
    fuzz_samples("arguments", &samples, r"= {{ }} {% %} {# \x \u \U", |case| {
        let extra_variables = vec![format!(" {}", String::from_utf8_lossy(case))];
        project.run(Options { extra_variables, ..Options::default() });
    });
}

#[test]
fn vaulted_files() {
    let project = Project::showing("{{ lookup('file', 'secret') }}");
    let password = project.write("password", b"other");
    let samples = corpus(|text| text.starts_with("$ANSIBLE_VAULT"));
    fuzz_samples("vault", &samples, "; 0a 3 $ANSIBLE_VAULT; AES256", |case| {
        project.write("secret", case);
        // Deriving a key is slow, so few cases get that far.
        let passwords = (case.len() % 16 == 0).then(|| password.clone());
        project
            .run(Options { vault_password_files: Vec::from_iter(passwords), ..Options::default() });
    });
}

#[test]
fn templates() {
    let project = Project::showing("{{ lookup('template', 'page.j2') }}");
    let texts = corpus(|text| text.contains("{%"));
    let lines = texts.iter().flat_map(|text| text.lines()).filter(|line| line.contains("{%"));
    let files = texts.iter().map(String::as_str).filter(|text| text.len() < 600);
    fuzz_samples("templates", &Vec::from_iter(lines.chain(files)), JINJA, |case| {
        project.write("page.j2", case);
        project.run(Options::default());
    });
}

/// The small languages inside a template, each as the variable `v`.
#[test]
fn formats_expressions_and_queries() {
    let data = "[{'a': 1, 'b': ['x', 2.5]}, {'a': none}]";
    let languages = [
        ("percent", "v % ('é', -1, 2.5)", "%-5s %+03d %#.2e %%", "% ( ) * . c x g r"),
        ("named", "v % {'a': 1}", "%(a)5s %(a)x", "% ( ) * . c"),
        (
            "braces",
            "v.format('é', -1, a=2.5)",
            "{0:é^5} {1:+#08,x} {a!r:.2%} {{",
            "{ } : ! . _ = c",
        ),
        (
            "regex",
            "'aé\\nb' | regex_findall(v)",
            r"(?i)^(?P<a>[^]é&-]|\b)*?(?<=a)\1\Z$",
            r"( ) [ ] {2} | (? \x",
        ),
        ("replacement", "'aé' | regex_replace('(?P<a>.)', v)", r"\1\g<a>\n\\\é", r"\g< > \9"),
        (
            "query",
            &format!("{data} | json_query(v)"),
            "sort_by([?a>`0`], &a)[::-1].{c: b[-1], d: sum([a]), e: join('', b[:1])} | [*].*[]",
            "( ) [ ] ` @ ! && || avg max_by merge map floor reverse to_number",
        ),
        (
            "version",
            "[v is version('1.a'), v is version('1.0', version_type='semver')]",
            "1.20.3-rc.1+b",
            ". - + a",
        ),
        (
            "time",
            "v | to_datetime('%Y-%m-%d %H:%M:%S.%f%z')",
            "2024-02-28 10:00:00.5+0100",
            "- : 99 Z",
        ),
        (
            "clock",
            "[v | strftime(0), '1 Jan' | to_datetime(v)]",
            "%-d %b %10Y %s %:z %%",
            "% E _ ^ j",
        ),
        (
            "sequence",
            "query('sequence', v)",
            "start=0x1 end=9 stride=2 format=a%02x",
            "= - / : count",
        ),
        (
            "url",
            "[v | urlsplit, v | urldecode, v is url, v | win_splitdrive]",
            "http://a:b@[::1]:80/%41?c#d",
            "/ : @ [ ] %",
        ),
        (
            "yaml",
            "v | from_yaml | to_yaml(width=9)",
            "{a: [\"b \\e\\n\", 1.5, ~], ? c: 'd  e'}",
            YAML,
        ),
    ];
    std::thread::scope(|scope| {
        for (name, expression, sample, words) in languages {
            scope.spawn(move || {
                let project = Project::showing(&format!("{{{{ {expression} }}}}"));
                fuzz_samples(name, &[sample], words, |case| project.run_with(case));
            });
        }
    });
}

/// Every function that the manual lists, with awkward values.
#[test]
fn functions() {
    let manual = samples(&["docs/playbooks.md"], |_| true).concat();
    let table =
        manual.split("| Defaults and numbers").nth(1).unwrap().split("\n\n").next().unwrap();
    let names = table
        .lines()
        .flat_map(|row| row.split('`').skip(1).step_by(2).map(move |name| (row, name)));
    let names: Vec<_> = names.collect();
    let values: Vec<_> = VALUES.split([';', '\n']).map(str::trim).collect();
    let make = |random: &mut Rng| {
        let &(row, name) = random.choice(&names).unwrap();
        let [subject, a, b, c] = [(); 4].map(|()| *random.choice(&values).unwrap());
        let arguments = [a, b, c][..random.usize(..8) / 2].join(", ");
        let call = match row.split(' ').nth(1) {
            _ if random.u8(..10) == 0 => {
                let operator =
                    random.choice(["+", "-", "*", "/", "//", "%", "**", "<", "in"]).unwrap();
                format!("[({a}) {operator} ({b})] if {c} else ({subject})[{a}:{b}:{c}]")
            }
            Some("Tests") => format!("({subject}) is {name}({arguments})"),
            Some("Functions") => format!("{name}({arguments})"),
            Some("Lookups") => format!("query('{name}', {arguments})"),
            Some("Methods" | "Times") if random.bool() => {
                format!("({subject}).{name}({arguments})")
            }
            _ => format!("({subject}) | {name}({arguments})"),
        };
        format!("{{{{ {call} }}}}").into_bytes()
    };
    let project = Project::showing("{{ v }}");
    fuzz("functions", make, |case| project.run_with(case));
}
