//! Compiles the built-in components and writes the tables that embed them.
//!
//! A folder with a `manifest.json` is a component, and one with a `recipe.yaml` a recipe. `AUTORAG_BUILTINS=obsidian,rss`
//! builds only those, to save time while working on one. With `none` not even the recipes' interpreter is built.

use std::{
    env,
    error::Error,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

const TARGET: &str = "wasm32-wasip2";

/// The folders of components, and what their crates' names start with.
const KINDS: [(&str, &str); 2] = [("connectors", "autorag"), ("extractors", "autorag-extractor")];

const INTERPRETER: &str = "autorag-recipe-interpreter";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Component {
    name: String,
    /// A recipe has none.
    package: Option<String>,
    folder: PathBuf,
}

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-env-changed=AUTORAG_BUILTINS");
    // A new component also changes the lock file.
    rerun_if_changed(&root.join("Cargo.toml"));
    rerun_if_changed(&root.join("Cargo.lock"));

    let (mut tables, mut interpreter) = (String::new(), "&[]".to_owned());
    for (kind, prefix) in KINDS {
        let components = find(&root.join(kind), prefix)?;
        let has_recipes = kind == "connectors" && !components.is_empty();
        let packages = components.iter().filter_map(|component| component.package.as_deref());
        // One cargo command for both kinds would unite the SDK's features, and extractors would import connectors' types.
        let built = compile(&root, &out, &Vec::from_iter(packages.chain(has_recipes.then_some(INTERPRETER))))?;
        let keep = |package: &str, folder: &Path| -> Result<PathBuf> {
            let file = format!("{}.wasm", package.replace('-', "_"));
            fs::copy(built.join(&file), out.join(&file))?;
            rerun_if_changed(&folder.join("Cargo.toml"));
            sources_of(&built.join(&file))?.iter().for_each(|source| rerun_if_changed(source));
            Ok(out.join(file))
        };
        if has_recipes {
            interpreter = format!("include_bytes!({:?})", keep(INTERPRETER, &root.join("connectors/recipe"))?);
        }
        writeln!(tables, "static {}: [Builtin; {}] = [", kind.to_uppercase(), components.len())?;
        for Component { name, package, folder } in &components {
            let (manifest, bytes) = match package {
                Some(package) => (folder.join("manifest.json"), keep(package, folder)?),
                None => (write_manifest(folder, &out.join(format!("{name}.json")))?, folder.join("recipe.yaml")),
            };
            writeln!(tables, "Builtin::new({name:?}, include_str!({manifest:?}), include_bytes!({bytes:?})),")?;
        }
        tables += "];\n";
    }
    writeln!(tables, "static INTERPRETER: &[u8] = {interpreter};")?;
    Ok(fs::write(out.join("components.rs"), tables)?)
}

/// Works out a recipe's manifest now, so that no search has to.
fn write_manifest(folder: &Path, manifest: &Path) -> Result<PathBuf> {
    let file = folder.join("recipe.yaml");
    rerun_if_changed(&file);
    let recipe = autorag_recipe::Recipe::parse(&fs::read_to_string(&file)?);
    fs::write(manifest, recipe.map_err(|mistake| format!("{}: {mistake}", file.display()))?.manifest())?;
    Ok(manifest.to_owned())
}

fn rerun_if_changed(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

/// The files that a component was built from, as cargo lists them beside it in Makefile syntax.
fn sources_of(wasm: &Path) -> Result<Vec<PathBuf>> {
    let rule = fs::read_to_string(wasm.with_extension("d"))?.replace("\\ ", "\0");
    Ok(rule.split_whitespace().skip(1).map(|path| path.replace('\0', " ").into()).collect())
}

fn find(kind: &Path, prefix: &str) -> Result<Vec<Component>> {
    let wanted = env::var("AUTORAG_BUILTINS").ok();
    let mut components = Vec::new();
    for entry in fs::read_dir(kind)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_wanted = wanted.as_ref().is_none_or(|wanted| wanted.split(',').any(|wanted| wanted == name));
        let package = entry.path().join("manifest.json").is_file().then(|| format!("{prefix}-{name}"));
        if is_wanted && (package.is_some() || entry.path().join("recipe.yaml").is_file()) {
            components.push(Component { package, name, folder: entry.path() });
        }
    }
    components.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(components)
}

/// Runs cargo for the guests, and answers with the folder that holds them.
fn compile(root: &Path, out: &Path, packages: &[&str]) -> Result<PathBuf> {
    let profile = if env::var("PROFILE")? == "release" { "guest" } else { "guest-dev" };
    // Beside the outer profile's folder, whose lock the outer cargo holds. Check, test and build all share it.
    let outer_profile = out.ancestors().find(|folder| folder.ends_with("build")).and_then(Path::parent);
    let target_folder = outer_profile.and_then(Path::parent).unwrap_or(out).join("guests");
    if !packages.is_empty() {
        let mut cargo = Command::new(env::var("CARGO")?);
        cargo.current_dir(root).args(["build", "--target", TARGET, "--profile", profile]);
        cargo.args(packages.iter().map(|package| format!("--package={package}")));
        cargo.env("CARGO_TARGET_DIR", &target_folder).env("CARGO_BUILD_BUILD_DIR", &target_folder);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+simd128");
        for outer_setting in ["RUSTFLAGS", "CARGO_BUILD_TARGET", "CARGO_INCREMENTAL"] {
            cargo.env_remove(outer_setting);
        }
        if !cargo.status()?.success() {
            return Err(format!(
                "the built-in components did not compile; if the target is missing, run `rustup target add {TARGET}`"
            )
            .into());
        }
    }
    Ok(target_folder.join(TARGET).join(profile))
}
