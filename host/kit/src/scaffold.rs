//! `connector new`: a working connector, with its own copy of the SDK so that it builds anywhere.

use std::path::Path;

use autorag_engine::model::{builtins::Builtins, manifest::is_skill_name};
use include_dir::{Dir, DirEntry, File, include_dir};

use crate::{Error, Result, tree};

static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../sdk/src");
static WIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../sdk/wit");
static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../sdk/templates");
const SDK_FILES: [(&str, &str); 3] = [
    ("Cargo.toml", include_str!("../../../sdk/Cargo.toml")),
    ("LICENSE", include_str!("../../../sdk/LICENSE")),
    ("README.md", include_str!("../../../sdk/README.md")),
];
/// The versions that the SDK is tested with. cargo drops the entries that a connector does not use.
const LOCK_FILE: &str = include_str!("../../../Cargo.lock");

/// What the templates call themselves.
const PLACEHOLDER: &str = "my-connector";

/// A connector to start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Template {
    /// Reads a folder.
    Files,
    /// Reads a JSON API with a bearer token.
    Http,
    /// The same as a recipe, which needs no compiler.
    Recipe,
}

/// Refuses a name that cannot be a third party's skill.
pub(crate) fn check_name(name: &str, advice: &str, builtins: &Builtins) -> Result<()> {
    if !is_skill_name(name) {
        return Err(Error::Mistake(format!(
            "{name:?} cannot be a skill's name; use lower-case letters, digits and `-`, and start with a letter"
        )));
    }
    builtins
        .find(name)
        .map_or(Ok(()), |_| Err(Error::Mistake(format!("`{name}` is the name of a built-in connector; {advice}"))))
}

/// Writes the connector `name` into a new folder of that name below `parent`.
pub fn scaffold(parent: &Path, name: &str, template: Template, builtins: &Builtins) -> Result<()> {
    check_name(name, "choose another", builtins)?;
    let root = parent.join(name);
    if root.exists() && !root.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::Mistake(format!("{} exists; choose another name, or remove it", root.display())));
    }
    let folder = match template {
        Template::Files => "files",
        Template::Http => "http",
        Template::Recipe => "recipe",
    };
    let variable = |name: &str| name.to_uppercase().replace('-', "_");
    for file in files(&TEMPLATES) {
        if let (Ok(path), Some(text)) = (file.path().strip_prefix(folder), file.contents_utf8()) {
            tree::write(
                &root.join(path),
                text.replace(&variable(PLACEHOLDER), &variable(name)).replace(PLACEHOLDER, name),
            )?;
        }
    }
    if template == Template::Recipe {
        tree::write(&root.join("recipe.schema.json"), autorag_recipe::schema())?;
        return tree::write(&root.join(".gitignore"), "/fixtures/recorded\n");
    }
    for (embedded, place) in [(&SDK, "vendor/sdk/src"), (&WIT, "vendor/sdk/wit")] {
        files(embedded)
            .into_iter()
            .try_for_each(|file| tree::write(&root.join(place).join(file.path()), file.contents()))?;
    }
    SDK_FILES.iter().try_for_each(|(name, text)| tree::write(&root.join("vendor/sdk").join(name), text))?;
    tree::write(&root.join("Cargo.lock"), LOCK_FILE)?;
    tree::write(&root.join("Cargo.toml"), include_str!("package.toml").replace(PLACEHOLDER, name))?;
    tree::write(&root.join(".gitignore"), "/target\n/*.wasm\n/fixtures/recorded\n")
}

fn files<'a>(folder: &'a Dir<'a>) -> Vec<&'a File<'a>> {
    let below = |entry: &'a DirEntry<'a>| match entry {
        DirEntry::Dir(folder) => files(folder),
        DirEntry::File(file) => vec![file],
    };
    folder.entries().iter().flat_map(below).collect()
}
