//! How one version of a record differs from the one before, found without a copy of that one.
//!
//! A record is a list of pieces, each of which changes as a whole. A writer keeps only their hashes.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

pub type Piece = Vec<u8>;

/// The hash of each piece. At six bytes, two are confused once in thousands of years of a busy cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fingerprint(Box<[[u8; 6]]>);

impl Fingerprint {
    pub fn of(pieces: &[Piece]) -> Self {
        Self(pieces.iter().map(|piece| short_hash(piece)).collect())
    }

    /// Whether it is that of no record.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn check(&self) -> [u8; 3] {
        short_hash(self.0.as_flattened())
    }
}

fn short_hash<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let hash = XxHash3_64::oneshot(bytes).to_le_bytes();
    std::array::from_fn(|index| hash[index])
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delta {
    /// The pieces after the last step stay. `check` is that of the result.
    Edit { steps: Vec<Step>, check: [u8; 3] },
    /// With no pieces, it removes the record.
    Replace(Vec<Piece>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    keep: usize,
    remove: usize,
    insert: Vec<Piece>,
}

impl Delta {
    /// `new` is the fingerprint of `pieces`.
    pub fn between(old: &Fingerprint, new: &Fingerprint, pieces: Vec<Piece>) -> Self {
        if old.is_empty() || new.is_empty() {
            return Self::Replace(pieces);
        }
        let (mut steps, mut step, mut rest) = (Vec::new(), Step::default(), &old.0[..]);
        for (hash, piece) in new.0.iter().zip(pieces) {
            let Some(passed) = rest.iter().position(|old| old == hash) else {
                step.insert.push(piece);
                continue;
            };
            step.remove = passed;
            if step.changes_anything() {
                steps.push(std::mem::take(&mut step));
            }
            step.keep += 1;
            rest = &rest[passed + 1..];
        }
        step.remove = rest.len();
        steps.extend(Some(step).filter(Step::changes_anything));
        Self::Edit { steps, check: new.check() }
    }

    /// An edit of another version does nothing, so a record is always one that a ledger once had as a whole.
    /// That happens where a change before it was lost with a damaged bucket.
    pub fn apply(self, record: &mut Vec<Piece>) {
        let result = match self {
            Self::Replace(pieces) => Some(pieces),
            Self::Edit { steps, check } => edited(record, steps).filter(|new| Fingerprint::of(new).check() == check),
        };
        if let Some(pieces) = result {
            *record = pieces;
        }
    }
}

impl Step {
    fn changes_anything(&self) -> bool {
        self.remove > 0 || !self.insert.is_empty()
    }
}

fn edited(mut old: &[Piece], steps: Vec<Step>) -> Option<Vec<Piece>> {
    let mut new = Vec::with_capacity(old.len());
    for step in steps {
        new.extend_from_slice(old.split_off(..step.keep)?);
        old.split_off(..step.remove)?;
        new.extend(step.insert);
    }
    new.extend_from_slice(old);
    Some(new)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn delta(old: &[Piece], new: &[Piece]) -> Delta {
        Delta::between(&Fingerprint::of(old), &Fingerprint::of(new), new.to_vec())
    }

    fn pieces(letters: &str) -> Vec<Piece> {
        letters.bytes().map(|letter| vec![letter]).collect()
    }

    #[test]
    fn only_new_pieces_are_written() {
        let Delta::Edit { steps, .. } = delta(&pieces("abcdefg"), &pieces("aXcefYg")) else { panic!("not an edit") };
        assert_eq!(steps.into_iter().flat_map(|step| step.insert).collect::<Vec<_>>(), pieces("XY"));
    }

    #[test]
    fn an_edit_of_another_version_does_nothing() {
        let mut record = pieces("abc");
        delta(&pieces("aXc"), &pieces("aXY")).apply(&mut record);
        assert_eq!(record, pieces("abc"));
    }

    proptest! {
        #[test]
        fn a_delta_gives_the_new_version(mut old in vec(vec(0..6_u8, 0..2), 0..12), new in vec(vec(0..6_u8, 0..2), 0..12)) {
            delta(&old, &new).apply(&mut old);
            prop_assert_eq!(old, new);
        }
    }
}
