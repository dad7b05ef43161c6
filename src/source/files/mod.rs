//! Reads what kubectl, Helm and kustomize print.

mod document;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_saphyr::DuplicateKeyPolicy;
use walkdir::WalkDir;

use self::document::Document;
use super::wire::Object;

const MAX_FILE_BYTES: u64 = 2 << 30;
const MAX_NESTING: usize = 128;
const MAX_ALIAS_EXPANSION: usize = 1_000_000;
const BUFFER_BYTES: usize = 64 << 10;

/// Each path is a file, a folder, or `-` for standard input.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for path in paths {
        if path == Path::new("-") {
            read_stream(io::stdin().lock(), &mut objects).context("standard input")?;
            continue;
        }
        for file in if path.is_dir() { manifests_in(path)? } else { vec![path.clone()] } {
            read_file(&file, &mut objects).with_context(|| file.display().to_string())?;
        }
    }
    Ok(objects)
}

fn manifests_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(visible) {
        let path = entry?.into_path();
        let extension = path.extension().unwrap_or_default();
        if ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known)) && path.is_file() {
            files.push(path);
        }
    }
    if files.is_empty() {
        bail!("{}: the folder has no .yaml, .yml or .json files", folder.display());
    }
    Ok(files)
}

fn read_file(path: &Path, objects: &mut Vec<Object>) -> Result<()> {
    let file = File::open(path)?;
    check_size(file.metadata()?.len())?;
    read_stream(file, objects)
}

fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        bail!("larger than the limit of 2 GiB; split it, by namespace for example");
    }
    Ok(())
}

pub fn read_stream(input: impl Read, objects: &mut Vec<Object>) -> Result<()> {
    let mut limited = input.take(MAX_FILE_BYTES + 1);
    let text = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(&mut limited);
    let parsed = parse(BufReader::with_capacity(BUFFER_BYTES, text), objects);
    check_size(MAX_FILE_BYTES + 1 - limited.limit())?;
    parsed
}

fn parse(mut text: BufReader<impl Read>, objects: &mut Vec<Object>) -> Result<()> {
    let mut start = Vec::new();
    text.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut start)?;
    // JSON is YAML too, but its own parser is many times faster.
    let mut symbols = start.iter().filter(|byte| !byte.is_ascii_whitespace()).skip_while(|&&byte| byte == b'[');
    let is_json = symbols.next() == Some(&b'{') && symbols.next() == Some(&b'"');
    let mut text = BufReader::with_capacity(BUFFER_BYTES, start.as_slice().chain(text));
    if is_json {
        for document in serde_json::Deserializer::from_reader(text).into_iter::<Document>() {
            objects.extend(document?.0);
        }
    } else {
        for document in serde_saphyr::read_with_options::<_, Document>(&mut text, yaml_options()) {
            objects.extend(document.map_err(|error| anyhow!("{}", error.without_snippet()))?.0);
        }
    }
    Ok(())
}

/// One `kubectl get -o yaml` is a single document of any size, so only nesting and aliases are limited.
fn yaml_options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_documents: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
            max_total_comment_bytes: usize::MAX,
            max_depth: MAX_NESTING,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIAS_EXPANSION },
        // As kubectl does; Helm charts often repeat a label.
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        emit_comments: false,
        with_snippet: false,
    }
}
