//! Keeps compiled modules, so that only the first start pays for compiling.
//!
//! An entry is machine code that will be run, so it is used only from a folder that no other user
//! can write, and only if its checksum holds. Entries appear by rename, so concurrent starts are safe.

use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use wasmtime::{Engine, Module, Result, bail};

pub struct Cache<'a> {
    engine: &'a Engine,
    wasm: &'a [u8],
    /// The entry's file name: a hash of the module, the compiler and the processor's features.
    name: String,
    folder: Option<PathBuf>,
}

impl<'a> Cache<'a> {
    pub fn new(engine: &'a Engine, wasm: &'a [u8], folder: Option<PathBuf>) -> Self {
        let mut compiler = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut compiler);
        let name =
            format!("{:x}", Sha256::new().chain_update(compiler.finish().to_le_bytes()).chain_update(wasm).finalize());
        Self { engine, wasm, name, folder: folder.or_else(user_folder) }
    }

    /// The module, from a cache if possible.
    pub fn module(&self) -> Result<Module> {
        // A trial has an empty home. It is given a read-only `wasi-run.cache` beside the program.
        let beside = std::env::current_exe().ok().map(|program| program.with_extension("cache"));
        match beside.and_then(|folder| self.load(&folder)) {
            Some(module) => Ok(module),
            None => self.load_or_compile(self.folder.as_deref()),
        }
    }

    /// Fills the folder by way of the user's cache, so that the next new folder takes no compiling.
    pub fn warm(&self) -> Result<()> {
        let Some(folder) = &self.folder else { bail!("there is no cache folder; pass --cache or set HOME") };
        match self.load(folder) {
            Some(_) => Ok(()),
            None => self.save(&self.load_or_compile(user_folder().as_deref())?, folder),
        }
    }

    /// A cache that cannot be written only costs time.
    fn load_or_compile(&self, folder: Option<&Path>) -> Result<Module> {
        if let Some(module) = folder.and_then(|folder| self.load(folder)) {
            return Ok(module);
        }
        let module = Module::from_binary(self.engine, self.wasm)?;
        if let Some(folder) = folder {
            let _ = self.save(&module, folder);
        }
        Ok(module)
    }

    fn load(&self, folder: &Path) -> Option<Module> {
        let path = folder.join(&self.name);
        let entry = (is_private(folder) && is_private(&path)).then(|| fs::read(path).ok())??;
        let (checksum, code) = entry.split_first_chunk::<32>()?;
        // SAFETY: `save` wrote these bytes from `Module::serialize`. The checksum shows that they are
        // whole, and nobody but this user could have put others in their place.
        (*checksum == self.checksum(code)).then(|| unsafe { Module::deserialize(self.engine, code) }.ok())?
    }

    fn save(&self, module: &Module, folder: &Path) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        if !is_private(folder) {
            bail!("other users can write to {}; use `chmod 700` on it", folder.display());
        }
        let code = module.serialize()?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&self.checksum(&code))?;
        file.write_all(&code)?;
        file.persist(folder.join(&self.name))?;
        Ok(())
    }

    /// It covers the name too, so that one module's entry cannot stand in for another's.
    fn checksum(&self, code: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(&self.name).chain_update(code).finalize().into()
    }
}

fn user_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("wasi-run"))
}

fn is_private(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.uid() == rustix::process::geteuid().as_raw() && file.mode() & 0o022 == 0)
}
