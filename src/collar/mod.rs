//! Collars: the data that tells gang how to launch and read a harness.

pub mod cue;
mod merge;
mod pattern;
mod pointer;
mod primitives;
mod readings;
mod schema;
mod template;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

pub use self::merge::{Merged, merge_args};
pub use self::pattern::Pattern;
pub use self::pointer::Pointer;
pub use self::primitives::*;
pub use self::readings::*;
pub use self::schema::*;
pub use self::template::{Arg, Variable};
use crate::error::{Context, Error, Result};
use crate::model::id::CollarName;
pub use crate::model::template::Template;
use crate::model::text::closest;

const BUNDLED: [(&str, &str); 5] = [
    ("claude", include_str!("../../collars/claude.cue")),
    ("codex", include_str!("../../collars/codex.cue")),
    ("gemini", include_str!("../../collars/gemini.cue")),
    ("opencode", include_str!("../../collars/opencode.cue")),
    ("sim", include_str!("../../collars/sim.cue")),
];

/// Reads a person's file; `None` if there is none.
pub type ReadText = fn(&std::path::Path) -> Result<Option<String>>;

/// The bundled collars and the user's own, kept once they have been read.
pub struct Collars {
    custom: Option<PathBuf>,
    read: ReadText,
    loaded: RefCell<BTreeMap<CollarName, Rc<Collar>>>,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    collar: Collar,
}

impl Collars {
    pub fn new(custom: Option<PathBuf>, read: ReadText) -> Self {
        Self { custom, read, loaded: RefCell::default() }
    }

    pub fn bundled() -> [&'static str; BUNDLED.len()] {
        BUNDLED.map(|(name, _)| name)
    }

    pub fn is_bundled(name: &CollarName) -> bool {
        bundled(name).is_some()
    }

    /// Where the user's collar or overlay of this name would be.
    pub fn custom_path(&self, name: &CollarName) -> Option<PathBuf> {
        self.custom.as_ref().map(|dir| dir.join(format!("{name}.cue")))
    }

    pub fn names(&self) -> Result<BTreeSet<CollarName>> {
        let mut names: Vec<_> = Self::bundled().map(str::to_owned).into();
        if let Some(dir) = &self.custom {
            let doing = format!("list GANG_COLLARS, {}", dir.display());
            for entry in fs::read_dir(dir).context(&doing)? {
                let file = entry.context(&doing)?.file_name();
                let stem = file.to_str().and_then(|file| file.strip_suffix(".cue"));
                names.extend(stem.filter(|&stem| stem != "schema").map(str::to_owned));
            }
        }
        Ok(names.into_iter().filter_map(|name| name.try_into().ok()).collect())
    }

    pub fn get(&self, name: &CollarName) -> Result<Rc<Collar>> {
        if let Some(collar) = self.loaded.borrow().get(name) {
            return Ok(Rc::clone(collar));
        }
        self.load(name)
    }

    /// As [`Self::get`], with every pattern compiled now rather than at first use.
    pub fn get_checked(&self, name: &CollarName) -> Result<Rc<Collar>> {
        pattern::eagerly(|| self.load(name))
    }

    fn load(&self, name: &CollarName) -> Result<Rc<Collar>> {
        let collar = Rc::new(self.document(name)?.decode::<Document>()?.collar);
        self.loaded.borrow_mut().insert(name.clone(), Rc::clone(&collar));
        Ok(collar)
    }

    fn document(&self, name: &CollarName) -> Result<cue::Node> {
        let base = bundled(name).map(|text| cue::parse(&format!("bundled {name}.cue"), text));
        let mut custom = None;
        if let Some(path) = self.custom_path(name)
            && let Some(text) = (self.read)(&path)?
        {
            custom = Some(cue::parse(&path.to_string_lossy(), &text)?);
        }
        match (base.transpose()?, custom) {
            (Some(mut base), Some(overlay)) => {
                base.overlay(overlay, &changes_primitive);
                Ok(base)
            }
            (Some(whole), None) | (None, Some(whole)) => Ok(whole),
            (None, None) => {
                let names = self.names()?;
                let nearest = closest(name.as_str(), names.iter().map(CollarName::as_str));
                let nearest = nearest.unwrap_or_default();
                Err(Error::usage(format!("there is no collar named `{name}`"))
                    .hint(format!("did you mean `{nearest}`? `gang collars` lists them all")))
            }
        }
    }
}

fn bundled(name: &CollarName) -> Option<&'static str> {
    BUNDLED.iter().find(|(bundled, _)| *bundled == name.as_str()).map(|(_, text)| *text)
}

/// One primitive's parameters mean nothing to another.
fn changes_primitive(path: &[&str], base: &cue::Node, over: &cue::Node) -> bool {
    let [base, over] = [base, over].map(|node| node.get("name").and_then(cue::Node::as_str));
    path != ["collar"] && base.zip(over).is_some_and(|(base, over)| base != over)
}
