//! What a buffer's URI stands for: data in the URI itself, or a file.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;

use crate::files::{self, Reach};

/// The folder of a scene, and how far from it the scene may read.
#[derive(Clone, Copy)]
pub(in crate::files) struct Home<'a> {
    pub folder: &'a Path,
    pub reach: Reach,
}

impl Home<'_> {
    /// The bytes of buffer `index`.
    pub(super) fn fetch(self, index: usize, uri: &str) -> Result<Vec<u8>> {
        match after_scheme(uri, "data:") {
            Some(rest) => decode(rest).with_context(|| format!("buffer {index}")),
            None => self.read(uri).with_context(|| format!("buffer `{uri}`")),
        }
    }

    /// The file that `uri` names, within reach or not.
    pub(super) fn file(self, uri: &str) -> Option<PathBuf> {
        after_scheme(uri, "data:").is_none().then(|| self.folder.join(file_name(uri)))
    }

    fn read(self, uri: &str) -> Result<Vec<u8>> {
        const OUTSIDE: &str = "the scene's folder; move it there, or pass --allow-outside-files";
        let (name, is_free) = (file_name(uri), self.reach == Reach::Anywhere);
        ensure!(!name.contains("://"), "buffers are read only from files; save it beside the scene");
        let is_absolute =
            after_scheme(uri, "file:").is_some() || matches!(name.as_bytes(), [b'/', ..] | [_, b':', ..]);
        let climbs = name.split('/').any(|part| part == "..");
        ensure!(is_free || !(is_absolute || climbs), "its path may lead outside {OUTSIDE}");
        let path = self.folder.join(name);
        ensure!(path.is_file(), "there is no file {}", path.display());
        let target = path.canonicalize()?;
        ensure!(
            is_free || target.starts_with(self.folder.join(".").canonicalize()?),
            "a link leads outside {OUTSIDE}"
        );
        files::read(&target)
    }
}

fn after_scheme<'a>(uri: &'a str, scheme: &str) -> Option<&'a str> {
    uri.split_at_checked(scheme.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(scheme))
        .map(|parts| parts.1)
}

/// The path in a URI, with slashes between its parts.
fn file_name(uri: &str) -> String {
    let path = after_scheme(uri, "file://").or(after_scheme(uri, "file:")).unwrap_or(uri);
    percent_decode_str(path).decode_utf8_lossy().replace('\\', "/")
}

/// The bytes of a data URI, given what follows its scheme.
fn decode(rest: &str) -> Result<Vec<u8>> {
    let (media_type, data) = rest.split_once(',').context("its data URI has no comma")?;
    let mut data: Cow<[u8]> = percent_decode_str(data).into();
    if !media_type.rsplit(';').next().is_some_and(|last| last.trim().eq_ignore_ascii_case("base64")) {
        return Ok(data.into_owned());
    }
    if memchr::memchr3(b' ', b'\n', b'\r', &data).is_some() {
        data.to_mut().retain(|byte| !byte.is_ascii_whitespace());
    }
    let padding = data.iter().rev().take_while(|&&byte| byte == b'=').count();
    STANDARD_NO_PAD.decode(&data[..data.len() - padding]).context("its base64 is damaged")
}
