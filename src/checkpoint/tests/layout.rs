//! What a store holds after kills, races and damage, whatever the records mean.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use fastrand::Rng;
use flate2::write::GzEncoder;

use super::fleet::with_full_history;
use super::{Plain, Shared, T, at_position, load, plain, save};
use crate::checkpoint::format::{self, Record};
use crate::checkpoint::reader;
use crate::checkpoint::records::Key;
use crate::checkpoint::store::{BUCKETS, Conflict, Part, Store};
use crate::checkpoint::writer::Writer;
use crate::history::Entry;
use crate::ledger::{Failures, SavedRun, Snapshot};
use crate::model::{CronJobRef, FailureReason, Outcome, Uid};
use crate::monitor::Overflow;
use crate::time::{Date, HOUR};

/// Records that change step by step, with every version that each has had.
struct Story {
    random: Rng,
    step: u64,
    records: Plain,
    /// By the step that made it. None once it is removed.
    versions: BTreeMap<Key, BTreeMap<u64, Option<Record>>>,
}

impl Story {
    fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), step: 0, records: Plain::new(), versions: BTreeMap::new() }
    }

    /// Changes, adds or removes so many of `count` records.
    fn next(&mut self, count: usize, changes: usize) -> Vec<Key> {
        self.step += 1;
        (0..changes).map(|_| self.change(count)).collect()
    }

    fn change(&mut self, count: usize) -> Key {
        let fresh = with_full_history(self.random.usize(..count), 3, &mut self.random);
        let key = Key::CronJob(fresh.key());
        let mut snapshot = match self.records.remove(&key) {
            Some(Record::CronJob(snapshot)) => snapshot,
            _ => Box::new(fresh),
        };
        snapshot.slots.settled_through = T + self.step as i64;
        let entry = Entry::of_slot(snapshot.slots.settled_through, Outcome::Missed);
        Arc::make_mut(&mut snapshot.history).recent.record(entry);
        let record = (self.random.u8(..10) > 0).then_some(Record::CronJob(snapshot));
        self.records.extend(record.clone().map(|record| (key.clone(), record)));
        self.versions.entry(key.clone()).or_default().insert(self.step, record);
        key
    }

    /// Each stored record is one that there once was, and no older than the position.
    async fn assert_sound(&self, server: &Shared) {
        let (stored, layout) = load(&Store::memory(server)).await;
        assert_eq!(layout.damaged, []);
        let position = layout.head.positions.get("*").copied().unwrap_or(0);
        for (key, versions) in &self.versions {
            let then = versions.range(..=position).next_back().and_then(|(_, record)| record.as_ref());
            let mut allowed = versions.range(position + 1..).map(|(_, record)| record.as_ref()).chain([then]);
            // One that the ledger dropped while it had no writer stays until its bucket is rewritten.
            let lingers = versions.values().any(Option::is_none) && stored.get(key).is_some_and(|it| self.had(key, it));
            let was_removed = versions.range(position..).any(|(_, record)| record.is_none()) || then.is_none();
            assert!(allowed.any(|record| record == stored.get(key)) || lingers && was_removed, "{key:?} at {position}");
        }
    }

    fn had(&self, key: &Key, record: &Record) -> bool {
        self.versions[key].values().flatten().any(|version| version == record)
    }
}

/// Saves as a server does: reads the store first unless it has a writer, and keeps none that has failed.
async fn try_save(writer: &mut Option<Writer>, store: &Store, story: &Story, changed: Vec<Key>) -> anyhow::Result<()> {
    let mut current = match writer.take() {
        Some(writer) => writer,
        None => Writer::new(reader::read(store, drop).await?),
    };
    current.save(store, &story.records, changed, &at_position(story.step)).await?;
    *writer = Some(current);
    Ok(())
}

#[tokio::test]
async fn both_stores_hold_exactly_the_records_after_each_save() {
    let folder = tempfile::tempdir().unwrap();
    let server = Shared::default();
    let opens: [&dyn Fn() -> Store; 2] = [&|| Store::memory(&server), &|| Store::file(folder.path().join("state"))];
    for open in opens {
        let (mut story, store, mut writer) = (Story::new(1), open(), None);
        for round in 0..120 {
            let changed = story.next(100, 20);
            try_save(&mut writer, &store, &story, changed).await.unwrap();
            if round % 7 == 0 {
                let (stored, layout) = load(&open()).await;
                assert!(stored == story.records, "round {round}");
                assert_eq!(layout.head.positions["*"], story.step);
            }
        }
        assert!(writer.unwrap().layout().head.next_turn > BUCKETS as u32, "the buckets have not come round");
    }
}

#[tokio::test]
async fn a_kill_before_any_write_leaves_no_record_older_than_the_positions() {
    let (mut story, server, mut writer) = (Story::new(2), Shared::default(), None);
    let store = Store::memory(&server);
    let mut kills = 0;
    for round in 0..100 {
        // Now and then, more than the head has room for.
        let changed = if round % 50 == 0 { story.next(400, 700) } else { story.next(100, 15) };
        let limit = server.lock().writes + story.random.usize(..6);
        server.lock().write_limit = Some(limit);
        if try_save(&mut writer, &store, &story, changed).await.is_err() {
            kills += 1;
            story.assert_sound(&server).await;
        }
    }
    assert!(kills > 30);
}

#[tokio::test]
async fn two_writers_at_once_never_mix_their_versions() {
    let (mut story, server) = (Story::new(3), Shared::default());
    let (stores, mut writers) = ([Store::memory(&server), Store::memory(&server)], [None, None]);
    let (mut conflicts, mut successes) = (0, 0);
    let mut unseen = Vec::new();
    for _ in 0..120 {
        // The second is a step behind, and starts at any point of the first's save.
        let behind = Story { records: story.records.clone(), step: story.step, ..Story::new(0) };
        let changed = story.next(60, 10);
        let delays = [story.random.usize(..4), story.random.usize(..4)];
        let [first, second] = &mut writers;
        let save = async |index: usize, writer, story, changed| {
            for _ in 0..delays[index] {
                tokio::task::yield_now().await;
            }
            try_save(writer, &stores[index], story, changed).await
        };
        let late = std::mem::replace(&mut unseen, changed.clone());
        for result in <[_; 2]>::from(tokio::join!(save(0, first, &story, changed), save(1, second, &behind, late))) {
            match result {
                Ok(()) => successes += 1,
                Err(error) if error.is::<Conflict>() => conflicts += 1,
                Err(error) => panic!("{error:#}"),
            }
        }
        story.assert_sound(&server).await;
    }
    assert!(conflicts > 30 && successes > 30, "{conflicts} conflicts, {successes} successes");
}

#[tokio::test]
async fn a_lost_part_leaves_only_whole_records_and_the_next_save_mends_it() {
    let (mut story, server, mut writer) = (Story::new(4), Shared::default(), None);
    let store = Store::memory(&server);
    for _ in 0..80 {
        let changed = story.next(100, 20);
        try_save(&mut writer, &store, &story, changed).await.unwrap();
    }
    for part in [Part::Head, Part::Bucket(0), Part::Bucket(9), Part::Bucket(20), Part::Bucket(31)] {
        let damaged = Shared::new(server.lock().clone().into());
        damaged.lock().parts.get_mut(&part).unwrap().1.pop();
        let store = Store::memory(&damaged);
        let (stored, layout) = load(&store).await;
        assert_eq!(layout.damaged, [part]);
        assert!(stored.len() > story.records.len() * 3 / 4);
        assert!(stored.iter().all(|(key, record)| story.had(key, record)));

        store.set_aside(part).await.unwrap();
        save(&store, &story.records).await.unwrap();
        let (stored, _) = load(&store).await;
        assert!(story.records.iter().all(|(key, record)| stored.get(key) == Some(record)), "{part:?}");
    }
}

#[tokio::test]
async fn damage_anywhere_in_a_file_is_noticed_or_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut story) = (folder.path().join("state"), Story::new(5));
    story.next(3, 3);
    save(&Store::file(path.clone()), &story.records).await.unwrap();
    let format_1 = std::fs::read(testbed::project_path("tests/data/checkpoint-v1")).unwrap();
    for whole in [std::fs::read(&path).unwrap(), format_1] {
        std::fs::write(&path, &whole).unwrap();
        let (expected, _) = load(&Store::file(path.clone())).await;
        assert!(!expected.is_empty());
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= story.random.u8(1..);
            for bytes in [&whole[..at], &flipped] {
                std::fs::write(&path, bytes).unwrap();
                let mut records = Vec::new();
                let read = reader::read(&Store::file(path.clone()), |record| records.push(record)).await;
                let is_noticed = !read.is_ok_and(|layout| layout.damaged.is_empty());
                assert!(is_noticed || plain(records) == expected, "at {at} of {}", bytes.len());
            }
        }
    }
}

#[tokio::test]
async fn a_small_cluster_has_few_parts() {
    let (mut story, server, mut writer) = (Story::new(6), Shared::default(), None);
    let store = Store::memory(&server);
    let mut snapshot = with_full_history(0, 3, &mut story.random);
    for step in 1..200 {
        snapshot.slots.settled_through = T + step as i64;
        (story.step, story.records) = (step, plain([Record::CronJob(snapshot.clone().into())]));
        try_save(&mut writer, &store, &story, vec![Key::CronJob(snapshot.key())]).await.unwrap();
    }
    assert!(server.lock().parts.len() <= 3);
    assert_eq!(load(&store).await.0, story.records);
}

/// The sample's CronJob under other UIDs, divided as format 1 did.
fn format_1_store(uids: &[Uid]) -> Shared {
    let sample = std::fs::read(testbed::project_path("tests/data/checkpoint-v1")).unwrap();
    let (first_line, compressed) = sample.split_at(format::first_line().len());
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(compressed)).unwrap();
    let (positions, cronjob) = text.split_once('\n').unwrap();
    let mut cronjob: serde_json::Value = serde_json::from_str(cronjob).unwrap();
    let mut texts = BTreeMap::from([(Part::Head, positions.to_string())]);
    for uid in uids {
        cronjob["uid"] = uid.0.into();
        let bucket = Part::Bucket((uid.0 / (u64::MAX / 32 + 1)) as usize);
        *texts.entry(bucket).or_insert_with(|| "{}".into()) += &format!("\n{cronjob}");
    }
    let server = Shared::default();
    for (part, text) in texts {
        let mut gzip = GzEncoder::new(first_line.to_vec(), flate2::Compression::fast());
        gzip.write_all(text.as_bytes()).unwrap();
        server.lock().parts.insert(part, (0, gzip.finish().unwrap()));
    }
    server
}

#[tokio::test]
async fn a_kill_at_any_point_of_converting_format_1_loses_no_cronjob() {
    let mut random = Rng::with_seed(7);
    let uids: Vec<Uid> = (0..20).map(|_| Uid(random.u64(..))).collect();
    let (old, layout) = load(&Store::memory(&format_1_store(&uids))).await;
    assert_eq!((old.len(), layout.head.positions["*"]), (uids.len(), 4242));
    // Half have been seen, and have a name. The namespace of the others has not synced.
    let mut records = Plain::new();
    for (index, uid) in uids.iter().enumerate() {
        let Record::CronJob(mut snapshot) = old[&Key::CronJob(CronJobRef::Uid(*uid))].clone() else { unreachable!() };
        snapshot.identity = with_full_history(index, 0, &mut random).identity.filter(|_| index % 2 == 0);
        records.insert(Key::CronJob(snapshot.key()), Record::CronJob(snapshot));
    }
    for limit in 0.. {
        let server = format_1_store(&uids);
        server.lock().write_limit = Some(limit);
        let is_done = save(&Store::memory(&server), &records).await.is_ok();
        let (stored, layout) = load(&Store::memory(&server)).await;
        assert_eq!(stored.len(), uids.len(), "after {limit} writes");
        assert!(stored.iter().all(|(key, record)| records.get(key).or(old.get(key)) == Some(record)));
        assert_eq!(layout.head.positions["*"], if is_done { 1 } else { 4242 });
        if is_done {
            return assert!(stored == records && layout.outdated.is_empty());
        }
    }
}

fn snapshots(records: &Plain) -> impl Iterator<Item = &Snapshot> {
    records.values().filter_map(|record| if let Record::CronJob(snapshot) = record { Some(&**snapshot) } else { None })
}

fn in_first_bucket(count: usize, days: i32, edit: impl Fn(usize, &mut Snapshot, &mut Rng)) -> Plain {
    let mut random = Rng::with_seed(8);
    plain((0..count).map(|index| {
        let mut snapshot = with_full_history(index, days, &mut random);
        snapshot.uid.0 /= BUCKETS as u64;
        edit(index, &mut snapshot, &mut random);
        Record::CronJob(snapshot.into())
    }))
}

#[tokio::test]
async fn an_overflow_drops_deleted_cronjobs_first_and_then_the_oldest_days() {
    let records = in_first_bucket(40, 100, |index, snapshot, _| {
        snapshot.identity.as_mut().unwrap().deleted = (index % 4 == 0).then_some(T);
    });
    let saved_in = async |max_bytes| {
        let server = Shared::default();
        server.lock().max_bytes = max_bytes;
        save(&Store::memory(&server), &records).await.unwrap();
        let (stored, layout) = load(&Store::memory(&server)).await;
        (stored, layout.most_shortening().overflow(), layout.buckets[0].unwrap().bytes)
    };
    let (stored, overflow, whole) = saved_in(None).await;
    assert!(stored == records && overflow.is_none());

    let (stored, overflow, _) = saved_in(Some(whole * 9 / 10)).await;
    assert_eq!((stored.len(), overflow), (30, Some(Overflow { days_kept: None })));
    assert!(stored.iter().all(|(key, record)| records[key] == *record));

    let (stored, overflow, _) = saved_in(Some(whole * 6 / 10)).await;
    let days = i32::from(overflow.unwrap().days_kept.unwrap());
    assert!(stored.len() == 30 && (7..100).contains(&days));
    let first = Date::of(T, &jiff::tz::TimeZone::UTC) - days;
    for snapshot in snapshots(&stored) {
        let Record::CronJob(whole) = &records[&Key::CronJob(snapshot.key())] else { unreachable!() };
        assert!(snapshot.history.days.iter().eq(whole.history.days.since(first)));
        assert_eq!(snapshot.history.days.observed_from(), Some(first));
        assert_eq!((&snapshot.history.recent, &snapshot.results), (&whole.history.recent, &whole.results));
    }
}

/// Each has an active run and a long streak, which is the most that a verdict can need.
#[tokio::test]
async fn a_bucket_holds_its_share_of_100_000_cronjobs() {
    let records = in_first_bucket(100_000 / BUCKETS * 11 / 10, 1, |_, snapshot, random| {
        let slot = T + random.i64(0..10_000) * 60;
        let failure = |hours| {
            let (created, run) = (slot - hours * HOUR, Uid(random.u64(..)));
            let (ended, reason) = (created + random.i64(1..999), FailureReason::BackoffLimitExceeded);
            Failures { count: 1, first_created: created, created, ended, run, reason }
        };
        snapshot.results.streak = (1..=9).rev().map(failure).collect();
        let (uid, created, started) = (Uid(random.u64(..)), slot, slot);
        snapshot.open_runs = vec![SavedRun { uid, created, started, slot: Some(slot), ..SavedRun::default() }];
    });
    let server = Shared::default();
    // Short of the room that the changes to other buckets can take.
    server.lock().max_bytes = Some(920 << 10);
    let store = Store::memory(&server);
    save(&store, &records).await.unwrap();
    let (stored, _) = load(&store).await;
    assert_eq!(stored.len(), records.len());
    let failures = |snapshot: &Snapshot| snapshot.results.streak.iter().map(|failures| failures.count).sum::<u32>();
    assert!(snapshots(&stored).all(|snapshot| failures(snapshot) == 9 && snapshot.open_runs.len() == 1));
}
