//! The shape of the workspace.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    process::Command,
};

use serde_json::Value;

use crate::support::Outcome;

type Graph = BTreeMap<String, BTreeSet<String>>;
/// A path such as `crate::link::Hub`, by its segments.
type RustPath = Vec<String>;

const CRATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn cargo(arguments: &str) -> String {
    let outcome = Outcome::capture(Command::new(env!("CARGO")).args(arguments.split(' ')));
    outcome.succeeds();
    outcome.stdout
}

#[test]
fn crates_depend_on_each_other_as_the_architecture_says() {
    let short = |name: &str| name.strip_prefix("frametare-").map(str::to_owned);
    let rows = include_str!("../../../../docs/reference/architecture.md")
        .lines()
        .filter(|line| line.starts_with("| `frametare-"));
    let documented: Graph = rows
        .map(|row| row.split('|').map(|cell| cell.trim().trim_matches('`')).collect::<Vec<_>>())
        .map(|cells| {
            (
                short(cells[1]).unwrap(),
                cells[3].split(", ").filter(|name| !name.is_empty()).map(String::from).collect(),
            )
        })
        .collect();

    let metadata = cargo("metadata --no-deps --offline --format-version 1");
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let used = |package: &Value| -> BTreeSet<_> {
        let normal = package["dependencies"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|dependency| dependency["kind"] != "dev");
        normal.filter_map(|dependency| short(dependency["name"].as_str().unwrap())).collect()
    };
    let packages = || {
        metadata["packages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|package| package["publish"].is_null())
    };
    let real: Graph = packages()
        .filter_map(|package| Some((short(package["name"].as_str().unwrap())?, used(package))))
        .collect();
    assert_eq!(real, documented);
    assert!(
        !used(packages().find(|package| package["name"] == "frametare").unwrap()).contains("gpui")
    );
}

#[test]
fn crates_that_go_inside_an_app_pull_in_no_async_runtime_database_or_argument_parser() {
    let heavy_dependencies = |package: &str| {
        let tree = cargo(&format!(
            "tree --locked --edges normal --all-features --prefix none -p {package}"
        ));
        let is_used = |name: &&str| tree.lines().any(|line| line.split(' ').next() == Some(name));
        Vec::from_iter(["tokio", "rusqlite", "clap"].into_iter().filter(is_used))
    };
    for name in ["link", "ledger", "hud", "c", "vulkan", "opengl", "preload"] {
        assert_eq!(heavy_dependencies(&format!("frametare-{name}")), [""; 0], "{name}");
    }
    assert_eq!(heavy_dependencies("frametare"), ["tokio", "rusqlite", "clap"]);
}

/// The paths in one source file, without its comments and its tests.
struct SourceFile {
    /// Those in its `use` items.
    used: Vec<RustPath>,
    all: Vec<RustPath>,
}

impl SourceFile {
    fn read(file: &Path) -> Self {
        let text = fs::read_to_string(file).unwrap();
        let (mut code, mut in_inline_module) = (String::new(), false);
        for line in text.lines().take_while(|line| *line != "mod tests {") {
            let line = line.split("//").next().unwrap();
            if !line.is_empty() && !line.starts_with(' ') {
                in_inline_module = line.contains("mod ") && line.ends_with('{');
            }
            code += &if in_inline_module { line.replace("super::", "self::") } else { line.into() };
            code.push(' ');
        }
        let use_items = code.split(';').filter_map(|item| Some(item.split_once("use ")?.1));
        Self { used: use_items.flat_map(paths).collect(), all: paths(&code) }
    }
}

/// Each file below `folder`, by its module's path.
fn read_modules(folder: &Path, parent: &[String], found: &mut BTreeMap<RustPath, SourceFile>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module = [parent, &[name.to_owned()]].concat();
        if path.is_dir() {
            read_modules(&path, &module, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let is_root = parent.is_empty() && ["main", "lib"].contains(&name);
            found.insert(if is_root { vec![] } else { module }, SourceFile::read(&path));
        }
    }
}

/// Every path in some code, with the braces of `use` spelt out.
fn paths(code: &str) -> Vec<RustPath> {
    let spaced = code.replace("::{", " ⟨ ").replace('}', " } ").replace('{', " { ");
    let (mut prefixes, mut found) = (vec![Vec::new()], Vec::<RustPath>::new());
    for word in spaced.split(|letter: char| !(letter.is_alphanumeric() || "_:⟨{}".contains(letter)))
    {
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

/// The module whose file defines what `path` names in `module`. It follows re-exports.
fn defining_module(
    files: &BTreeMap<RustPath, SourceFile>,
    module: &[String],
    path: &[String],
) -> Option<RustPath> {
    // `pub(super)` and `mod child;` import nothing.
    path.get(1)?;
    let mut target = match &*path[0] {
        "crate" => path[1..].to_vec(),
        "super" => [module.split_last()?.1, &path[1..]].concat(),
        "self" => [module, &path[1..]].concat(),
        _ => [module, path].concat(),
    };
    let mut item = None;
    while !files.contains_key(&target) {
        item = target.pop();
    }
    if target == module {
        return None;
    }
    let re_export = files[&target].used.iter().find(|used| used.last() == item.as_ref());
    match re_export {
        Some(used) => defining_module(files, &target, used),
        None => Some(target),
    }
}

/// Which file of a crate imports from which.
fn imports(package: &str) -> Graph {
    let mut files = BTreeMap::new();
    read_modules(&Path::new(CRATES).join(package).join("src"), &[], &mut files);
    let name =
        |module: &[String]| if module.is_empty() { "crate".into() } else { module.join("::") };
    let imports = files.iter().map(|(module, file)| {
        let targets = file.all.iter().filter_map(|path| defining_module(&files, module, path));
        let others = targets.filter(|target| target != module).map(|target| name(&target));
        (name(module), others.collect())
    });
    imports.collect()
}

/// The files that are in a circle, or between two.
fn circles(mut graph: Graph) -> Graph {
    loop {
        let is_imported = |file| graph.values().any(|imports| imports.contains(file));
        let outside =
            graph.iter().find(|(file, imports)| imports.is_empty() || !is_imported(*file));
        let Some(outside) = outside.map(|(file, _)| file.clone()) else { return graph };
        graph.remove(&outside);
        graph.values_mut().for_each(|imports| _ = imports.remove(&outside));
    }
}

/// Crates whose modules still import each other. Add none to these.
const WITH_CIRCLES: [&str; 7] = ["gate", "gpui", "probe", "report", "sim", "store", "vulkan"];

#[test]
fn no_files_of_a_crate_import_each_other_in_a_circle() {
    for folder in fs::read_dir(CRATES).unwrap() {
        let package = folder.unwrap().file_name().into_string().unwrap();
        if !WITH_CIRCLES.contains(&package.trim_start_matches("frametare-")) {
            assert_eq!(circles(imports(&package)), Graph::new(), "{package}");
        }
    }
}

#[test]
fn a_circle_is_found_even_through_a_re_export() {
    // `pipeline.rs` imports `crate::Row`.
    let mut graph = imports("frametare-core");
    graph.get_mut("row").unwrap().insert("pipeline".into());
    assert!(circles(graph).contains_key("row"));
}
