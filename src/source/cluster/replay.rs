//! Delivers the deletions that happened between a saved position and a list, which no list shows.

use std::time::Duration;

use hyper::StatusCode;
use tokio::time::timeout;

use super::Query;
use super::stream::{Item, RawObject};
use super::watcher::WATCH_MARGIN;
use crate::client::{Api, ApiError, Backoff};

/// The shortest watch that gets a bookmark, which the server sends two seconds before the end. It is also what a
/// buffering proxy makes us wait.
const REPLAY_WATCH: Duration = Duration::from_secs(3);
/// Watches that bring nothing, before it is given up.
const ATTEMPTS: usize = 3;

#[derive(Debug, thiserror::Error)]
pub(super) enum Incomplete {
    #[error("the API server no longer has the changes since then")]
    Expired,
    #[error("the watch never reached the list's revision")]
    Unproved,
    #[error(transparent)]
    Failed(ApiError),
}

/// Silence proves nothing. Changes come in order, so the replay is whole once one, or a bookmark, reaches `through`.
pub(super) struct Replay {
    pub after: u64,
    pub through: u64,
}

impl Replay {
    /// Delivers all that can be had, even if that is not all.
    pub async fn run(mut self, api: &Api, jobs: &Query, mut deleted: impl FnMut(RawObject)) -> Result<(), Incomplete> {
        let (mut backoff, mut attempts, mut outcome) = (Backoff::default(), 0, Ok(()));
        while self.after < self.through {
            let before = self.after;
            let watched = self.watch(api, jobs, &mut deleted).await;
            attempts += usize::from(self.after == before);
            match watched {
                // A quiet namespace's position is soon too old, while what happened there since may not be.
                Ok(Some(oldest)) if oldest > self.after => {
                    (self.after, outcome) = (oldest, Err(Incomplete::Expired));
                }
                Ok(Some(_)) => return Err(Incomplete::Expired),
                Ok(None) if attempts >= ATTEMPTS => return Err(Incomplete::Unproved),
                Ok(None) => {}
                Err(error) if error.is(StatusCode::GONE) => return Err(Incomplete::Expired),
                Err(error) if attempts >= ATTEMPTS || error.is(StatusCode::FORBIDDEN) => {
                    return Err(Incomplete::Failed(error));
                }
                Err(error) => backoff.wait(&error).await,
            }
        }
        outcome
    }

    /// Returns the oldest revision that the server has, if the position is older.
    async fn watch(
        &mut self,
        api: &Api,
        jobs: &Query,
        deleted: &mut impl FnMut(RawObject),
    ) -> Result<Option<u64>, ApiError> {
        let limit = REPLAY_WATCH + WATCH_MARGIN;
        let mut items = jobs.watch(api, self.after, REPLAY_WATCH, limit).await?;
        while self.after < self.through {
            match timeout(limit, items.next()).await?? {
                None => break,
                Some(Item::Expired { oldest }) => return Ok(Some(oldest)),
                Some(Item::Page { .. }) => return Err(ApiError::Malformed),
                Some(Item::Bookmark(revision)) => self.after = self.after.max(revision),
                Some(Item::Object(object)) => {
                    self.after = self.after.max(object.identity().map_or(0, |identity| identity.revision));
                    // Later ones are for the watch that follows the list.
                    if object.deleted && self.after <= self.through {
                        deleted(object);
                    }
                }
            }
        }
        Ok(None)
    }
}
