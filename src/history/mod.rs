//! What is remembered of a CronJob's past. It belongs to the namespace and name, and so outlives a UID.
//!
//! Plain data: the ledger decides what goes in, and no verdict's exactness rests on what is still here.

mod days;
mod entry;
mod recent;

pub use self::days::{Coverage, Day, Days};
pub use self::entry::{Detail, Entry};
pub use self::recent::{RECENT_LENGTH, Recent, TROUBLE_LENGTH};

pub const DEFAULT_DAYS: u16 = 100;
pub const MAX_DAYS: u16 = 400;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct History {
    pub recent: Recent,
    pub days: Days,
}
