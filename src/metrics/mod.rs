//! Shows the reports to Prometheus.

mod alerts;
mod encode;
mod families;
mod own;

use prometheus::{Encoder, TextEncoder};

pub use self::families::{FAMILIES, Family};
pub use self::own::own_families;
use crate::monitor::Monitor;
use crate::source::Converter;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// One scrape of one instant, in chunks. The process's own use of resources matters only for a server.
pub fn scrape(
    monitor: &Monitor,
    converter: &Converter,
    with_process: bool,
) -> impl Iterator<Item = Vec<u8>> + Send + use<> {
    let view = monitor.view();
    let mut families = own_families(&view.health, converter);
    if with_process {
        families.extend(own::process_families());
    }
    let mut own = Vec::new();
    TextEncoder::new().encode(&families, &mut own).expect("no family is empty");
    encode::Chunks::new(view.reports).chain(alerts::encode(monitor, converter)).chain([own])
}
