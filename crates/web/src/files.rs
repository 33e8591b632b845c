//! What is served as a file: images and exports.

use std::io::{Read, Seek};

use anyhow::{Context, Result};
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use xscript_query::{Archive, Format, Source};

use crate::server::Site;
use crate::{failure, links};

const BLOCK: u64 = 256 << 10;

#[derive(Deserialize)]
pub(crate) struct ImagePlace {
    line: u64,
    index: usize,
}

pub(crate) fn image(_site: &Site, archive: &Archive, wanted: &str, place: &ImagePlace) -> Result<Response> {
    Ok(match archive.conversation(&archive.resolve(wanted)?.source)?.image(place.line, place.index)? {
        Some(image) => ([(header::CONTENT_TYPE, image.media_type)], image.bytes).into_response(),
        None => failure::not_found("That line does not hold the image."),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", tag = "format")]
pub(crate) enum Export {
    Md,
    Html,
    Json,
}

pub(crate) fn export(_site: &Site, archive: &Archive, wanted: &str, export: &Export) -> Result<Response> {
    let (format, extension, media_type) = match export {
        Export::Md => (Format::Markdown, "md", "text/markdown; charset=utf-8"),
        Export::Html => (Format::Html, "html", "text/html; charset=utf-8"),
        Export::Json => (Format::Json, "json", "application/json"),
    };
    // It can be far larger than the memory, and a failure must not pass for the end of the file.
    let mut file =
        tempfile::tempfile().context("cannot make a temporary file for the export; check TMPDIR")?;
    let conversation = archive.conversation(&archive.resolve(wanted)?.source)?;
    conversation.export(format, &file)?;
    file.rewind()?;
    let blocks = std::iter::from_fn(move || {
        let mut block = Vec::new();
        (&file).take(BLOCK).read_to_end(&mut block).map(|length| (length > 0).then_some(block)).transpose()
    });
    let Source { session, part, version, .. } = conversation.source();
    let words = [Some(session.clone()), part.clone(), version.map(|number| format!("v{number}"))];
    let stem = words.into_iter().flatten().collect::<Vec<_>>().join("-");
    let name = format!("attachment; filename=\"{}.{extension}\"", links::encoded(&stem));
    let headers = [(header::CONTENT_TYPE, media_type.to_owned()), (header::CONTENT_DISPOSITION, name)];
    Ok((headers, Body::from_stream(futures_util::stream::iter(blocks))).into_response())
}
