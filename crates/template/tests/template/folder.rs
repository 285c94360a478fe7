//! Assemblies written for one test.

use serde_json::{Value, json};
use settle_template::assembly::Assembly;
use settle_template::graph::{Graph, Input};
use settle_template::{Error, Values};

pub fn read(files: &[(&str, Value)]) -> (tempfile::TempDir, Result<Assembly, Error>) {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content.to_string()).unwrap();
    }
    let assembly = Assembly::read(folder.path());
    (folder, assembly)
}

pub fn manifest(artifacts: Value) -> Value {
    json!({"version": "55.0.0", "artifacts": artifacts})
}

pub fn stack(file: &str, dependencies: &[&str]) -> Value {
    json!({
        "type": "aws:cloudformation:stack",
        "environment": "aws://unknown-account/eu-west-1",
        "properties": {"templateFile": file},
        "dependencies": dependencies,
    })
}

pub fn graph(assembly: &Assembly) -> Graph<'_> {
    let input = |stack| Input { stack, values: Values::new(), environment: 0 };
    Graph::new(assembly.stacks.iter().map(input).collect()).unwrap()
}

pub fn lone(template: &str) -> Assembly {
    let template = settle_template::Template::parse(template, "t").unwrap();
    let stacks = vec![settle_template::assembly::Stack::of_template(template)];
    Assembly { stacks, is_synthesised: false }
}
