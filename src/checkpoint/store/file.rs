//! All the parts in one file, which is replaced as a whole.
//!
//! After the format's line come frames: a byte for the part, four for its length, and the part. The head is the last,
//! so a file that was cut short is noticed. Of two frames for one part the later counts. A file of any other format
//! is all head.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use super::{BUCKETS, Conflict, Part};
use crate::checkpoint::format::first_line;

/// The byte of the head's frame. A bucket's is its number.
const HEAD_TAG: u8 = 0xff;

pub(super) struct StateFile {
    path: PathBuf,
    state: Arc<Mutex<State>>,
}

struct State {
    path: PathBuf,
    /// Kept open, so that all parts come from one version of the file.
    current: Option<Current>,
    draft: Option<Draft>,
}

struct Current {
    file: File,
    version: Version,
    frames: BTreeMap<Part, Range<u64>>,
}

struct Draft {
    file: File,
    written: Vec<Part>,
    /// Held back until the end.
    head: Vec<u8>,
}

/// Differs after every write.
type Version = (SystemTime, u64);

impl StateFile {
    pub fn new(path: PathBuf) -> Self {
        Self { state: Arc::new(Mutex::new(State { path: path.clone(), current: None, draft: None })), path }
    }

    pub fn max_bytes(&self) -> usize {
        u32::MAX as usize
    }

    pub fn describe(&self, _: Part) -> String {
        self.path.display().to_string()
    }

    pub async fn read(&self, part: Part) -> Result<Option<Vec<u8>>> {
        self.on_disk(move |state| {
            if part == Part::Head {
                state.open()?;
            }
            Ok(state.current.as_ref().map(|current| current.read(part)).transpose()?.flatten())
        })
        .await
    }

    pub async fn write(&self, part: Part, bytes: Vec<u8>) -> Result<()> {
        self.on_disk(move |state| state.write(part, bytes)).await
    }

    pub async fn finish(&self) -> Result<()> {
        self.on_disk(State::finish).await
    }

    pub async fn set_aside(&self, _: Part) -> Result<()> {
        self.on_disk(|state| {
            if state.current.is_some() && state.is_unchanged()? {
                fs::rename(&state.path, state.path.with_added_extension("set-aside"))?;
            }
            Ok(())
        })
        .await
    }

    /// A disk that hangs must not stop the serving. A failure leaves no draft behind.
    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut State) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let state = self.state.clone();
        let work = move || {
            let mut state = state.lock();
            work(&mut state).inspect_err(|_| state.discard_draft())
        };
        spawn_blocking(work).await?
    }
}

impl State {
    fn open(&mut self) -> Result<()> {
        self.discard_draft();
        self.current = None;
        if version(&self.path)?.is_some() {
            self.current = Some(Current::new(File::open(&self.path)?)?);
        }
        Ok(())
    }

    fn is_unchanged(&self) -> io::Result<bool> {
        Ok(version(&self.path)? == self.current.as_ref().map(|current| current.version))
    }

    fn write(&mut self, part: Part, bytes: Vec<u8>) -> Result<()> {
        ensure!(self.is_unchanged()?, Conflict);
        let draft = match &mut self.draft {
            Some(draft) => draft,
            None => {
                fs::create_dir_all(self.folder())?;
                let file =
                    File::options().read(true).write(true).create(true).truncate(true).open(self.draft_path())?;
                let draft = self.draft.insert(Draft { file, written: Vec::new(), head: Vec::new() });
                draft.file.write_all(first_line().as_bytes())?;
                draft
            }
        };
        match part {
            Part::Bucket(bucket) => write_frame(&mut draft.file, bucket as u8, &bytes)?,
            Part::Head => draft.head = bytes,
        }
        draft.written.push(part);
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let Some(draft) = &mut self.draft else { return Ok(()) };
        if let Some(current) = &self.current {
            for bucket in (0..BUCKETS).filter(|&bucket| !draft.written.contains(&Part::Bucket(bucket))) {
                if let Some(bytes) = current.read(Part::Bucket(bucket))? {
                    write_frame(&mut draft.file, bucket as u8, &bytes)?;
                }
            }
        }
        write_frame(&mut draft.file, HEAD_TAG, &draft.head)?;
        draft.file.sync_all()?;
        let written = Current::new(draft.file.try_clone()?)?;
        ensure!(self.is_unchanged()?, Conflict);
        // Closed first, since some file systems do not replace a file that is open.
        self.current = None;
        fs::rename(self.draft_path(), &self.path)?;
        (self.current, self.draft) = (Some(written), None);
        Ok(File::open(self.folder())?.sync_all()?)
    }

    fn discard_draft(&mut self) {
        if self.draft.take().is_some() {
            // The next draft overwrites one that stays.
            fs::remove_file(self.draft_path()).ok();
        }
    }

    /// The name is fixed, so that saves that are killed halfway do not pile up.
    fn draft_path(&self) -> PathBuf {
        self.path.with_added_extension("tmp")
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }
}

impl Current {
    fn new(file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let (length, signature) = (metadata.len(), first_line());
        let mut offset = signature.len() as u64;
        let mut frames = BTreeMap::from([(Part::Head, 0..length)]);
        if read_range(&file, 0..offset)? == signature.as_bytes() {
            // A head that is not found reads as empty, which is damage.
            frames.insert(Part::Head, 0..0);
            while let [tag, a, b, c, d] = read_range(&file, offset..offset + 5)?[..] {
                let part = if tag == HEAD_TAG { Part::Head } else { Part::Bucket(usize::from(tag) % BUCKETS) };
                let start = offset + 5;
                offset = start + u64::from(u32::from_le_bytes([a, b, c, d]));
                frames.insert(part, start..offset);
                if part == Part::Head || offset == start {
                    break;
                }
            }
        }
        Ok(Self { file, version: (metadata.modified()?, length), frames })
    }

    fn read(&self, part: Part) -> io::Result<Option<Vec<u8>>> {
        self.frames.get(&part).map(|range| read_range(&self.file, range.clone())).transpose()
    }
}

/// Less, where the file ends.
fn read_range(mut file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(range.start))?;
    file.take(range.end - range.start).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn write_frame(file: &mut File, tag: u8, bytes: &[u8]) -> io::Result<()> {
    file.write_all(&[&[tag][..], &(bytes.len() as u32).to_le_bytes()].concat())?;
    file.write_all(bytes)
}

fn version(path: &Path) -> io::Result<Option<Version>> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(Some((metadata.modified()?, metadata.len()))),
        Ok(_) => Err(io::Error::other("not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
