//! Reads the paths of `-f`. A file that is named must be usable. One that is only in a folder stops nothing.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::Error;

use super::document::{Entry, Picker};
use super::tree::Tree;
use super::{Flaw, folder, guess, json, yaml};
use crate::source::wire::Object;

const MAX_FILE_BYTES: u64 = 2 << 30;
const BUFFER_BYTES: usize = 64 << 10;
const STANDARD_INPUT: &str = "standard input";

#[derive(Default)]
pub(super) struct Contents {
    pub entries: Vec<Entry>,
    pub unread: Vec<Unread>,
}

/// A file or a CronJob that was left out, and that someone would miss.
pub struct Unread {
    /// None for standard input.
    pub file: Option<PathBuf>,
    pub flaw: Flaw,
    /// kubectl would refuse it too. A template, or a file that may hold anything, is nobody's mistake.
    pub is_mistake: bool,
    pub(super) is_in_folder: bool,
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.file.as_deref().unwrap_or(Path::new(STANDARD_INPUT)).display(), self.flaw)
    }
}

/// Why nothing of a file can be used.
enum Failure {
    Flawed(Flaw),
    Template(&'static str),
}

impl Failure {
    fn into_flaw(self) -> Flaw {
        match self {
            Self::Flawed(flaw) => flaw,
            Self::Template(sort) => Flaw::custom(format!("{sort}: render it first")),
        }
    }
}

impl<T: Into<Flaw>> From<T> for Failure {
    fn from(flaw: T) -> Self {
        Self::Flawed(flaw.into())
    }
}

impl Contents {
    /// Each path is a file, a folder, or `-` for standard input.
    pub fn read(paths: &[PathBuf], keeps_applied: bool) -> Result<Self> {
        let mut contents = Self::default();
        for path in paths {
            let name = || path.display().to_string();
            if path == Path::new("-") {
                contents.read_named(io::stdin().lock(), Picker::new(None, keeps_applied)).context(STANDARD_INPUT)?;
            } else if path.is_dir() {
                contents.read_folder(path, keeps_applied).with_context(name)?;
            } else {
                let file = open(path).with_context(name)?;
                contents.read_named(file, Picker::new(Some(path), keeps_applied)).with_context(name)?;
            }
        }
        Ok(contents)
    }

    fn read_named(&mut self, input: impl Read, mut picker: Picker) -> Result<()> {
        within_limit(input, |text| parse(text, &mut picker)).map_err(Failure::into_flaw)?;
        ensure!(picker.has_document, "it is empty, so it has no CronJobs; did the command that writes it fail?");
        self.add(picker, false);
        Ok(())
    }

    fn read_folder(&mut self, folder: &Path, keeps_applied: bool) -> Result<()> {
        let mut has_files = false;
        for found in folder::files_in(folder) {
            has_files |= found.is_ok();
            match found {
                Ok(path) => self.read_found(&path, keeps_applied),
                Err(error) => self.leave_out(folder, Flaw::custom(error), false),
            }
        }
        if !has_files {
            bail!("the folder has no .yaml, .yml or .json files, or .gitignore excludes them all");
        }
        Ok(())
    }

    fn read_found(&mut self, path: &Path, keeps_applied: bool) {
        let mut text = Vec::new();
        let read = open(path)
            .map_err(Failure::from)
            .and_then(|file| within_limit(file, |decoded| Ok(decoded.read_to_end(&mut text).map(drop)?)));
        if let Err(failure) = read {
            return self.leave_out(path, failure.into_flaw(), false);
        }
        if !guess::may_hold_objects(&text) {
            return;
        }
        let mut picker = Picker::new(Some(path), keeps_applied);
        match parse(&mut text.as_slice(), &mut picker) {
            Ok(()) => self.add(picker, true),
            Err(failure) if guess::seems_to_matter(&text) => {
                let is_mistake = matches!(failure, Failure::Flawed(_));
                self.leave_out(path, failure.into_flaw(), is_mistake);
            }
            Err(_) => {}
        }
    }

    fn add(&mut self, picker: Picker, is_in_folder: bool) {
        self.entries.extend(picker.entries);
        let unread = |flaw| Unread { file: picker.file.map(Into::into), flaw, is_mistake: true, is_in_folder };
        self.unread.extend(picker.refused.into_iter().map(unread));
    }

    fn leave_out(&mut self, path: &Path, flaw: Flaw, is_mistake: bool) {
        self.unread.push(Unread { file: Some(path.into()), flaw, is_mistake, is_in_folder: true });
    }
}

/// Adds the objects of one text, which must be usable as a whole.
pub fn read_stream(input: impl Read, objects: &mut Vec<Object>) -> Result<()> {
    let mut contents = Contents::default();
    contents.read_named(input, Picker::new(None, false))?;
    if let Some(unread) = contents.unread.pop() {
        return Err(unread.flaw.into());
    }
    objects.extend(contents.entries.into_iter().map(|entry| entry.object));
    Ok(())
}

fn open(path: &Path) -> Result<File, Flaw> {
    let file = File::open(path)?;
    check_size(file.metadata()?.len())?;
    Ok(file)
}

fn check_size(bytes: u64) -> Result<(), Flaw> {
    if bytes > MAX_FILE_BYTES {
        return Err(Flaw::custom("larger than the limit of 2 GiB; split it, by namespace for example"));
    }
    Ok(())
}

/// Gives `read` the input as UTF-8.
fn within_limit(input: impl Read, read: impl FnOnce(&mut dyn Read) -> Result<(), Failure>) -> Result<(), Failure> {
    let mut limited = input.take(MAX_FILE_BYTES + 1);
    let result = read(&mut DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(&mut limited));
    check_size(MAX_FILE_BYTES + 1 - limited.limit())?;
    result
}

fn parse(text: &mut dyn Read, picker: &mut Picker) -> Result<(), Failure> {
    let mut sink = |node, list: &[_]| picker.take(node, list);
    let mut tree = Tree::new(&mut sink);
    let mut bytes = Vec::new();
    text.take(BUFFER_BYTES as u64).read_to_end(&mut bytes)?;
    if bytes.contains(&0) {
        return Err(Flaw::custom("it is not text, or is UTF-16 with no byte order mark").into());
    }
    if json::is_json(&bytes) {
        let parsed = json::parse(BufReader::with_capacity(BUFFER_BYTES, bytes.as_slice().chain(text)), &mut tree);
        return parsed.map_err(|flaw| explain(flaw, &String::from_utf8_lossy(&bytes)));
    }
    text.read_to_end(&mut bytes)?;
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        Flaw::at(line.try_into().unwrap_or(u32::MAX), "the text is not UTF-8; save it in that encoding")
    })?;
    if guess::is_ytt(text) {
        return Err(Failure::Template("a ytt template"));
    }
    yaml::parse(text, &mut tree).map_err(|flaw| explain(flaw, text))
}

fn explain(mut flaw: Flaw, text: &str) -> Failure {
    if let Some(sort) = guess::template(text, &flaw) {
        return Failure::Template(sort);
    }
    let line = flaw.line.and_then(|line| text.lines().nth((line as usize).saturating_sub(1)));
    if line.is_some_and(|line| line.contains("schedule: *") || line.contains("schedule: @")) {
        flaw.cause += "; put the schedule in quotes";
    }
    Failure::Flawed(flaw)
}
