//! Finds the files of a folder that may hold manifests.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// A kustomization names files beside it, and in folders such as `patches/jobs`.
const KUSTOMIZATION_REACH: usize = 3;

/// In the order of their names, less what `.gitignore` and `.ignore` files exclude.
pub(super) fn files_in(folder: &Path) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> {
    let is_in_repository =
        folder.canonicalize().is_ok_and(|folder| folder.ancestors().any(|above| above.join(".git").exists()));
    let walk = WalkBuilder::new(folder)
        // Projects keep manifests in folders such as `.k8s`. A mounted ConfigMap repeats its files under `..data`.
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git" && !entry.file_name().as_encoded_bytes().starts_with(b".."))
        // Outside a repository, nothing says how far up a .gitignore would still be meant for this folder.
        .parents(is_in_repository)
        .require_git(is_in_repository)
        // Rules that are not committed would give each machine its own result.
        .git_global(false)
        .git_exclude(false)
        .sort_by_file_name(Ord::cmp)
        .build();
    // Code hosts know a file as `jobs/report.yaml`, and not as `./jobs/report.yaml`.
    let paths = walk.map(|entry| entry.map(|entry| entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned()));
    paths.filter(|path| path.as_ref().ok().is_none_or(|path| has_manifest_extension(path) && path.is_file()))
}

fn has_manifest_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

pub(super) fn is_kustomized(file: &Path) -> bool {
    let mut folders = file.ancestors().skip(1).take(KUSTOMIZATION_REACH);
    folders.any(|folder| KUSTOMIZATIONS.iter().any(|name| folder.join(name).is_file()))
}
