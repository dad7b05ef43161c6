//! Lists and watches a cluster, and says how far its view can be trusted.

mod api;
mod backoff;
mod explainers;
mod feed;
mod follower;
pub mod frames;
mod stream;

pub use self::api::{Api, ApiError, Credentials};
pub use self::backoff::Backoff;
pub use self::feed::Query;
pub use self::follower::Follower;
