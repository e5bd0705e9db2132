//! The shape of the workspace.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    process::Command,
};

use serde_json::Value;

use crate::support::Ran;

type Graph = BTreeMap<String, BTreeSet<String>>;

fn cargo(arguments: &str) -> String {
    let ran = Ran::of(Command::new(env!("CARGO")).args(arguments.split(' ')));
    assert_eq!(ran.status, 0, "{}", ran.errors);
    ran.out
}

#[test]
fn crates_depend_on_each_other_as_the_architecture_says() {
    let short = |name: &str| name.strip_prefix("frametare-").map(str::to_owned);
    let rows = include_str!("../../../../docs/architecture.md")
        .lines()
        .filter(|line| line.starts_with("| `frametare-"));
    let documented: Graph = rows
        .map(|row| row.split('|').map(|cell| cell.trim().trim_matches('`')).collect::<Vec<_>>())
        .map(|cells| {
            (
                short(cells[1]).unwrap(),
                cells[3].split(", ").filter(|it| !it.is_empty()).map(String::from).collect(),
            )
        })
        .collect();

    let metadata = cargo("metadata --no-deps --offline --format-version 1");
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let used = |package: &Value| -> BTreeSet<_> {
        let normal =
            package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"] != "dev");
        normal.filter_map(|it| short(it["name"].as_str().unwrap())).collect()
    };
    let packages =
        || metadata["packages"].as_array().unwrap().iter().filter(|it| it["publish"].is_null());
    let real: Graph = packages()
        .filter_map(|it| Some((short(it["name"].as_str().unwrap())?, used(it))))
        .collect();
    assert_eq!(real, documented);
    assert!(!used(packages().find(|it| it["name"] == "frametare").unwrap()).contains("gpui"));
}

#[test]
fn the_importer_needs_no_gpu_library() {
    let needs_nvml = |package| {
        cargo(&format!("tree --offline --edges normal --package {package}")).contains("nvml")
    };
    assert!(needs_nvml("frametare-record") && !needs_nvml("frametare-import"));
}

/// Each file below `folder`, as its module's path, with its text.
fn modules(folder: &Path, parent: &[String], found: &mut BTreeMap<Vec<String>, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module = [parent, &[name.to_owned()]].concat();
        if path.is_dir() {
            modules(&path, &module, found);
        } else if path.extension().is_some_and(|it| it == "rs") {
            let is_root = parent.is_empty() && ["main", "lib"].contains(&name);
            found.insert(if is_root { vec![] } else { module }, fs::read_to_string(path).unwrap());
        }
    }
}

/// Every path in a text, with the braces of `use` spelt out.
fn paths(text: &str) -> Vec<Vec<String>> {
    let code = text.split("#[cfg(test)]").next().unwrap().lines();
    let code = String::from_iter(code.flat_map(|line| [line.split("//").next().unwrap(), " "]));
    let spaced = code.replace("::{", " ⟨ ").replace('}', " } ").replace('{', " { ");
    let (mut prefixes, mut found) = (vec![Vec::new()], Vec::<Vec<String>>::new());
    for word in spaced.split(|it: char| !(it.is_alphanumeric() || "_:⟨{}".contains(it))) {
        match word {
            "" => {}
            "⟨" => prefixes.push(found.pop().unwrap()),
            "{" => prefixes.push(Vec::new()),
            "}" if prefixes.len() > 1 => _ = prefixes.pop(),
            _ => {
                let prefix = prefixes.last().unwrap().iter().cloned();
                found.push(prefix.chain(word.split("::").map(String::from)).collect());
            }
        }
    }
    found
}

/// Which file imports from which. What `crate::` or `super::` names is looked up to its file.
fn imports(package: &str) -> Graph {
    let mut files = BTreeMap::new();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(package).join("src");
    modules(&source, &[], &mut files);
    let imports_of = |(module, text): (&Vec<String>, &String)| {
        let targets = paths(text).into_iter().filter_map(|path| {
            let mut target = match &*path[0] {
                "crate" => path[1..].to_vec(),
                "super" => [&module[..module.len().checked_sub(1)?], &path[1..]].concat(),
                "self" => [module, &path[1..]].concat(),
                _ => [&module[..], &path].concat(),
            };
            // `pub(super)` and `mod child;` import nothing.
            path.get(1)?;
            while !files.contains_key(&target) {
                target.pop();
            }
            (target != *module).then(|| target.join("::"))
        });
        (module.join("::"), targets.collect())
    };
    files.iter().map(imports_of).collect()
}

/// The files that are in a circle, or import one.
fn circles(mut graph: Graph) -> Graph {
    while let Some(leaf) = graph.iter().find(|(_, it)| it.is_empty()).map(|(name, _)| name.clone())
    {
        graph.remove(&leaf);
        graph.values_mut().for_each(|imports| _ = imports.remove(&leaf));
    }
    graph
}

#[test]
fn no_files_of_the_program_or_the_recorder_import_each_other_in_a_circle() {
    for package in ["frametare", "frametare-record"] {
        assert_eq!(circles(imports(package)), Graph::new(), "{package}");
    }
    let mut graph = imports("frametare-record");
    graph.get_mut("inbox").unwrap().insert("recorder".into());
    assert!(circles(graph).contains_key("inbox"));
}
