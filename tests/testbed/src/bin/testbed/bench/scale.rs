//! Ten times the fleet. A real API server would not fit on a small machine, so its own lists are replayed in copies.

use std::path::Path;

use testbed::api::{ADMIN_TOKEN, collection};
use testbed::control_plane::ControlPlane;
use testbed::fleet::Fleet;
use testbed::http::{Server, date_header, get, respond, write_chunk, write_head};
use testbed::wait::wait_for;

use super::contender::Contender;
use super::{Table, median, median_millis, millis};

const COPIES: u8 = 10;
/// A `ListMeta` with `resourceVersion` 1.
const LIST_METADATA: &[u8] = b"\x0a\x03\x12\x011";

pub fn run(plane: &ControlPlane, fleet: &Fleet, binary: &Path) -> Table {
    let [cronjobs, jobs] = ["cronjobs", "jobs"].map(|resource| real_items(plane, resource));
    let figures = [1, COPIES].map(|copies| {
        let server =
            replay([&cronjobs, &jobs].map(|items| list((0..copies).flat_map(|copy| renamed(items, copy)).collect())));
        let (kubeconfig, fleet) =
            (plane.admin_kubeconfig_for(&server.url()), Fleet::of(fleet.cronjobs * usize::from(copies)));
        let state = format!("--state-file={}", plane.file(&format!("state-{copies}")).display());
        let arguments = [state, "--copy-labels=team".into(), "--log-level=debug".into()];
        let start = || Contender::Ours(binary).start_with(&arguments, &kubeconfig, &fleet);
        let earlier_starts = [(); 2].map(|()| millis(start().startup));
        let running = start();
        running.wait_for_a_save();
        [
            median(earlier_starts.into_iter().chain([millis(running.startup)])),
            median_millis(15, || running.scrape()),
            median_millis(15, || get(&running.url("/"), &[])),
            running.process.mebibytes("VmHWM"),
        ]
    });
    let sizes = [1, COPIES].map(|copies| format!("{} CronJobs", fleet.cronjobs * usize::from(copies)));
    let mut table = Table::new("Replayed lists", &["", &sizes[0], &sizes[1], "Ratio (target 11)"]);
    let labels = ["Start to a complete scrape, ms", "A gzip scrape, ms", "The status page, ms", "Peak memory, MiB"];
    for ((label, small), large) in labels.iter().zip(figures[0]).zip(figures[1]) {
        table.row(label, [small, large, large / small].map(|figure| format!("{figure:.1}")));
    }
    table
}

/// The encoded items of a real list.
fn real_items(plane: &ControlPlane, resource: &str) -> Vec<u8> {
    let headers =
        [("authorization", &*format!("Bearer {ADMIN_TOKEN}")), ("accept", "application/vnd.kubernetes.protobuf")];
    let url = format!("{}{}?resourceVersion=0", plane.api.url, collection(resource, ""));
    // A server that has just started answers 429 until its cache is full.
    let (_, body) = wait_for("a list", 120, || get(&url, &headers).filter(|(status, _)| *status == 200));
    let (_type, rest) = field(&body[4..]);
    let (list, _) = field(rest);
    field(list).1.to_vec()
}

/// The content of the first field, and what follows it.
fn field(bytes: &[u8]) -> (&[u8], &[u8]) {
    let digits = 1 + bytes[1..].iter().position(|byte| byte & 0x80 == 0).unwrap();
    let length = bytes[1..=digits].iter().rev().fold(0, |length, byte| length << 7 | usize::from(byte & 0x7f));
    bytes[1 + digits..].split_at(length)
}

/// With other namespaces and UIDs, of the same lengths.
fn renamed(items: &[u8], copy: u8) -> Vec<u8> {
    let mut items = items.to_vec();
    for at in 0..items.len().saturating_sub(36) {
        if items[at..].starts_with(b"fleet0-") {
            items[at + 5] = b'0' + copy;
        } else if is_uid(&items[at..at + 36]) {
            items[at] = b'g' + copy;
        }
    }
    items
}

fn is_uid(bytes: &[u8]) -> bool {
    let fits =
        |(at, byte): (usize, &u8)| if [8, 13, 18, 23].contains(&at) { *byte == b'-' } else { byte.is_ascii_hexdigit() };
    bytes.iter().enumerate().all(fits)
}

fn list(items: Vec<u8>) -> Vec<u8> {
    let mut head = b"k8s\0\x12".to_vec();
    let mut length = LIST_METADATA.len() + items.len();
    while length >= 0x80 {
        head.push(length as u8 | 0x80);
        length >>= 7;
    }
    [&head, &[length as u8][..], LIST_METADATA, &items].concat()
}

/// Watches are quiet. The fleet's misses would have to be confirmed, so a read by name finds its CronJob unchanged.
fn replay([cronjobs, jobs]: [Vec<u8>; 2]) -> Server {
    Server::http(move |request, client| {
        let (path, query) = request.target.split_once('?').unwrap_or_default();
        let body = match query.split_once("timeoutSeconds=") {
            Some((_, seconds)) => {
                write_head(client, 200, "")?;
                std::thread::sleep(std::time::Duration::from_secs(seconds.parse().unwrap()));
                return write_chunk(client, b"");
            }
            None if query == "resourceVersion=0" && path.ends_with("/cronjobs") => &cronjobs,
            None if query == "resourceVersion=0" && path.ends_with("/jobs") => &jobs,
            None if path.ends_with("/cronjobs") => &list(b"\x12\x00".to_vec()),
            None => &list(Vec::new()),
        };
        respond(client, 200, &date_header(), body)
    })
}
