//! Runs the scripts of `runners/render/` on one file, in a sandbox of its own.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use super::{Renderer, UNPOISONED};
use crate::agent::image::{self, Image};
use crate::experiment::suite::Limits;
use crate::process::End;
use crate::process::programs::Python;
use crate::record::Run;
use crate::record::renderings::{Problem, Rendering};
use crate::sandbox::{Grant, Sandbox};
use crate::util::error::{Error, Result};
use crate::util::files::{new_root, read_within};
use crate::util::text::{clip, single_spaced};
use crate::util::tree::{File, Tree};

/// The scripts, by their names.
macro_rules! scripts {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../../runners/render/", $name)))),+] };
}
const SCRIPTS: [(&str, &str); 5] = scripts!("main.py", "result.py", "documents.py", "browser.py", "pages.py");

/// The Python is named by its path, and nothing is looked for in the workspace, so no file of the agent's is run.
const COMMAND: &str = r#"PATH=${PATH#*:}; exec "$1" -E -s "$2/main.py" "$3" "$2/out""#;
const SECONDS: f64 = 600.0;
/// The characters that are kept of a file's text.
const LONGEST_TEXT: usize = 500_000;

/// A rendering whose pictures have still to be saved.
#[derive(Clone)]
pub struct Output {
    pub rendering: Rendering,
    /// One for each picture.
    pub images: Vec<Image>,
}

impl Output {
    pub fn of(problem: Problem) -> Self {
        Self { rendering: Rendering { problem: Some(problem), ..Rendering::default() }, images: Vec::new() }
    }
}

/// Renders files for one pass over a run.
pub struct Sandboxed<'a> {
    renderer: &'a Renderer<'a>,
    run: &'a Run,
    /// Most runs have nothing to render, so it is set up only when it is needed.
    sandbox: OnceLock<Result<(Sandbox, Python)>>,
    /// By the hash of a file that many trials were given.
    shared: Mutex<HashMap<String, Output>>,
}

impl<'a> Sandboxed<'a> {
    pub fn new(renderer: &'a Renderer, run: &'a Run) -> Self {
        Self { renderer, run, sandbox: OnceLock::new(), shared: Mutex::default() }
    }

    fn set_up(&self) -> Result<(Sandbox, Python)> {
        let Renderer { sandbox, programs, announce, .. } = self.renderer;
        announce("Rendering documents and pages.");
        let python = programs.python()?;
        let secrets = std::slice::from_ref(&self.run.folder);
        Ok((Sandbox::choose(*sandbox, Some(&python), secrets, programs)?, python))
    }

    /// As `render`, for a document that is the same in every trial of its case.
    pub fn render_once(&self, name: &str, files: &Tree) -> Result<Output> {
        let hash = Rendering::hash_of(&files[name].bytes);
        if let Some(output) = self.shared.lock().expect(UNPOISONED).get(&hash) {
            return Ok(output.clone());
        }
        let output = self.render(name, &[files])?;
        self.shared.lock().expect(UNPOISONED).insert(hash, output.clone());
        Ok(output)
    }

    /// Renders the file `name` of a workspace in which `layers` are laid over each other.
    pub fn render(&self, name: &str, layers: &[&Tree]) -> Result<Output> {
        let not_rendered = |reason: &str| Ok(Output::of(Problem::NotRendered(clip(&single_spaced(reason), 300))));
        let (sandbox, python) = match self.sandbox.get_or_init(|| self.set_up()) {
            Ok(ready) => ready,
            Err(error) => return not_rendered(error.message()),
        };
        let root = new_root(&self.renderer.scratch)?;
        let memory_mib = Some(Limits::default().memory_mib);
        let grant = Grant { memory_mib, cancel: self.renderer.cancel.clone(), ..Grant::default() };
        let mut cell = sandbox.cell(root.path(), "render", grant)?;
        for files in layers {
            files.write(cell.workspace_on_disk())?;
        }
        let folder = cell.temporary().join("render");
        Tree::from_iter(SCRIPTS.map(|(name, text)| (name.to_owned(), File::plain(text)))).write(&folder.outside)?;

        let arguments = [&*python.program.to_string_lossy(), &folder.inside.to_string_lossy(), name];
        let finished = cell.run(COMMAND, &arguments, b"", SECONDS)?;
        cell.end();
        if finished.end == End::Cancelled {
            return Err(Error::stopped());
        }
        let Ok(mut rendering) = serde_json::from_slice::<Rendering>(&finished.stdout) else {
            return not_rendered(&format!("the renderer failed ({})", finished.complaint()));
        };
        if rendering.text.chars().count() > LONGEST_TEXT {
            rendering.text = clip(&rendering.text, LONGEST_TEXT);
            rendering.notes.push(format!("Its text is cut after {LONGEST_TEXT} characters."));
        }

        // A file may have taken over its renderer, so the pictures are read as an agent's files are.
        let mut images = Vec::new();
        for picture in &rendering.pictures {
            let path = Path::new("render/out").join(picture.path.file_name().unwrap_or_default());
            let bytes =
                read_within(&cell.temporary().outside, &path, image::MAX_BYTES).ok().flatten().unwrap_or_default();
            let Some(media_type) = image::media_type(&bytes) else {
                return not_rendered("the renderer left a picture that cannot be read");
            };
            images.push(Image { media_type, bytes });
        }
        Ok(Output { rendering, images })
    }
}
