//! The frames of one response, read as they arrive.

use std::io::Write;
use std::time::Duration;

use bytes::Bytes;
use flate2::write::GzDecoder;
use http_body_util::BodyExt;
use hyper::Response;
use hyper::header::{CONTENT_ENCODING, DATE};
use kube::client::Body;
use tokio::time::{sleep, timeout};

use super::ApiError;
use super::frames::{Decoder, Frame};
use crate::time::Time;

/// Lists compress thirtyfold, so only this much is inflated at a time.
const INFLATE_STEP: usize = 2048;
/// After this much silence, what arrives is left to gather for a moment.
const LULL: Duration = Duration::from_millis(1);
const GATHERING: Duration = Duration::from_millis(200);

pub(super) struct FrameStream {
    body: Body,
    decoder: Decoder,
    inflater: Option<GzDecoder<Vec<u8>>>,
    unread: Bytes,
    /// The API server's clock when it answered.
    pub date: Option<Time>,
}

impl FrameStream {
    pub fn new(response: Response<Body>, decoder: Decoder) -> Self {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let date = header(DATE).and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok());
        let inflater = (header(CONTENT_ENCODING) == Some("gzip")).then(|| GzDecoder::new(Vec::new()));
        Self {
            body: response.into_body(),
            decoder,
            inflater,
            unread: Bytes::new(),
            date: date.map(|date| Time::from_unix(date.as_second())),
        }
    }

    pub fn is_between_frames(&self) -> bool {
        self.decoder.is_complete()
    }

    /// As [`Self::next`]. Waking for each change of a busy watch would cost more than the change itself.
    pub async fn next_batched(&mut self, patience: Duration) -> Result<Option<Frame>, ApiError> {
        match self.next(LULL).await {
            Err(ApiError::Timeout) => sleep(GATHERING).await,
            ready => return ready,
        }
        self.next(patience).await
    }

    /// Nothing means a clean end. It fails if the server is silent for longer than `patience`.
    pub async fn next(&mut self, patience: Duration) -> Result<Option<Frame>, ApiError> {
        loop {
            if let Some(frame) = self.decoder.next_frame()? {
                return Ok(Some(frame));
            }
            if self.unread.is_empty() {
                let Some(chunk) = timeout(patience, self.body.frame()).await? else {
                    return if self.is_between_frames() { Ok(None) } else { Err(ApiError::Malformed) };
                };
                self.unread = chunk.map_err(|error| ApiError::transport(&error))?.into_data().unwrap_or_default();
            }
            match &mut self.inflater {
                None => self.decoder.buffer.extend_from_slice(&std::mem::take(&mut self.unread)),
                Some(inflater) => {
                    let step = self.unread.split_to(self.unread.len().min(INFLATE_STEP));
                    inflater.write_all(&step).and_then(|()| inflater.flush()).or(Err(ApiError::Malformed))?;
                    self.decoder.buffer.extend_from_slice(inflater.get_ref());
                    inflater.get_mut().clear();
                }
            }
        }
    }
}
