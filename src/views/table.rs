//! Writes rows as JSON or CSV, a chunk at a time, so that no answer is ever held whole.

use std::borrow::{Borrow, Cow};
use std::fmt::Write;
use std::marker::PhantomData;

use compact_str::CompactString;
use jiff::{Timestamp, civil};
use serde::Serialize;
use serde::ser::SerializeMap;

const CHUNK_BYTES: usize = 32 << 10;
const IN_MEMORY: &str = "a Vec takes any write, and all keys are strings";

pub type Chunks = Box<dyn Iterator<Item = Vec<u8>> + Send>;

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum Cell<'a> {
    Unknown,
    Flag(bool),
    Count(u64),
    Number(i64),
    Fraction(f64),
    Time(Timestamp),
    Date(civil::Date),
    Text(&'a str),
}

pub trait AsCell {
    fn as_cell(&self) -> Cell<'_>;
}

macro_rules! as_cell {
    ($($type:ty => $variant:ident),+) => {
        $(impl AsCell for $type {
            fn as_cell(&self) -> Cell<'_> {
                Cell::$variant(*self)
            }
        })+
    };
}
as_cell!(bool => Flag, u64 => Count, i64 => Number, f64 => Fraction, Timestamp => Time, civil::Date => Date);

impl AsCell for CompactString {
    fn as_cell(&self) -> Cell<'_> {
        Cell::Text(self)
    }
}

impl<T: AsCell> AsCell for Option<T> {
    fn as_cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Unknown, T::as_cell)
    }
}

pub trait Row: Send + 'static {
    const COLUMNS: &[&str];

    /// One for each column.
    fn cells(&self) -> impl Iterator<Item = Cell<'_>>;
}

/// Declares a struct whose fields are the columns of a table, and which can be read back from that table's JSON.
macro_rules! row {
    ($(#[$meta:meta])* $type:ident { $($(#[$field_meta:meta])* $field:ident: $field_type:ty,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, serde::Deserialize)]
        pub struct $type {
            $($(#[$field_meta])* pub $field: $field_type,)+
        }

        impl $crate::views::table::Row for $type {
            const COLUMNS: &[&str] = &[$(stringify!($field)),+];

            fn cells(&self) -> impl Iterator<Item = $crate::views::table::Cell<'_>> {
                [$($crate::views::table::AsCell::as_cell(&self.$field)),+].into_iter()
            }
        }
    };
}
pub(crate) use row;

/// Which of a row's columns are written.
pub struct Columns<R> {
    /// A bit for each.
    hidden: u64,
    row: PhantomData<fn(R)>,
}

impl<R> Clone for Columns<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Columns<R> {}

impl<R: Row> Columns<R> {
    pub fn all() -> Self {
        Self { hidden: 0, row: PhantomData }
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        for name in names {
            self.hidden |= 1 << R::COLUMNS.iter().position(|column| column == name).expect("a column of the row");
        }
        self
    }

    /// The row as a JSON object.
    pub fn of<B: Borrow<R>>(self, row: B) -> Object<R, B> {
        Object(self, row)
    }

    fn pick<T>(self, all: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        all.enumerate().filter(move |(index, _)| self.hidden >> index & 1 == 0).map(|(_, item)| item)
    }
}

pub struct Object<R, B>(Columns<R>, B);

impl<R: Row, B: Borrow<R>> Serialize for Object<R, B> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(columns, row) = self;
        let mut object = serializer.serialize_map(None)?;
        for (name, cell) in columns.pick(R::COLUMNS.iter().zip(row.borrow().cells())) {
            object.serialize_entry(name, &cell)?;
        }
        object.end()
    }
}

/// The object `head`, with the items under one more key, each on a line of its own.
pub fn json(head: &impl Serialize, key: &str, items: impl Iterator<Item: Serialize> + Send + 'static) -> Chunks {
    let mut opening = serde_json::to_vec(head).expect(IN_MEMORY);
    let closing_brace = opening.pop();
    debug_assert!(closing_brace == Some(b'}') && opening.len() > 1, "the head is an object with a field");
    opening.extend(format!(",\"{key}\":[").bytes());
    let (mut items, mut separator) = (items.fuse(), &b"\n"[..]);
    let body = std::iter::from_fn(move || {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 4);
        while chunk.len() < CHUNK_BYTES
            && let Some(item) = items.next()
        {
            chunk.extend_from_slice(separator);
            separator = b",\n";
            serde_json::to_writer(&mut chunk, &item).expect(IN_MEMORY);
        }
        Some(chunk).filter(|chunk| !chunk.is_empty())
    });
    Box::new([opening].into_iter().chain(body).chain([b"\n]}\n".to_vec()]))
}

/// A header, and a line for each row.
pub fn csv<R: Row>(columns: Columns<R>, rows: impl Iterator<Item = R> + Send + 'static) -> Chunks {
    const ROWS_IN_A_CHUNK: usize = 200;
    let mut header = csv::Writer::from_writer(Vec::new());
    header.write_record(columns.pick(R::COLUMNS.iter())).expect(IN_MEMORY);
    let (mut rows, mut text) = (rows.fuse(), String::new());
    let body = std::iter::from_fn(move || {
        let mut writer = csv::Writer::from_writer(Vec::with_capacity(CHUNK_BYTES));
        for row in rows.by_ref().take(ROWS_IN_A_CHUNK) {
            for cell in columns.pick(row.cells()) {
                text.clear();
                spell(cell, &mut text);
                writer.write_field(&text).expect(IN_MEMORY);
            }
            writer.write_record(None::<&[u8]>).expect(IN_MEMORY);
        }
        Some(writer.into_inner().expect(IN_MEMORY)).filter(|chunk| !chunk.is_empty())
    });
    Box::new([header.into_inner().expect(IN_MEMORY)].into_iter().chain(body))
}

fn spell(cell: Cell, text: &mut String) {
    match cell {
        Cell::Unknown => Ok(()),
        Cell::Flag(flag) => write!(text, "{flag}"),
        Cell::Count(count) => text.write_str(itoa::Buffer::new().format(count)),
        Cell::Number(number) => text.write_str(itoa::Buffer::new().format(number)),
        Cell::Fraction(fraction) => write!(text, "{fraction}"),
        Cell::Time(time) => write!(text, "{time}"),
        Cell::Date(date) => write!(text, "{date}"),
        Cell::Text(users_text) => text.write_str(&inert(users_text)),
    }
    .expect(IN_MEMORY);
}

/// Whether it could move the cursor, restyle a terminal or reverse the text.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// With an apostrophe wherever a spreadsheet would start a formula, which in many countries is after a semicolon too.
fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = |part: &str| part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
    if !text.contains(is_unprintable) && !text.split(';').any(is_formula) {
        return text.into();
    }
    let text = text.replace(['\t', '\r', '\n'], " ").replace(is_unprintable, "\u{fffd}");
    let parts = text.split(';').map(|part| if is_formula(part) { format!("'{part}") } else { part.into() });
    parts.collect::<Vec<_>>().join(";").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    row! {
        Sample {
            text: CompactString,
            number: Option<i64>,
            hidden: bool,
        }
    }

    fn samples(texts: &[&str]) -> std::vec::IntoIter<Sample> {
        let sample = |&text: &&str| Sample { text: text.into(), number: Some(-1), hidden: true };
        texts.iter().map(sample).collect::<Vec<_>>().into_iter()
    }

    fn whole(chunks: Chunks) -> String {
        String::from_utf8(chunks.flatten().collect()).unwrap()
    }

    #[test]
    fn a_users_text_is_no_formula_and_a_number_stays_a_number() {
        let texts = ["a-b", "=1+1", "+1", "-1", "@daily", "\t=1", " =1", "a;=1", "a,\"b\"\nc", "\u{1b}[2J"];
        assert_eq!(
            whole(csv(Columns::all().without(&["hidden"]), samples(&texts))),
            "text,number\na-b,-1\n'=1+1,-1\n'+1,-1\n'-1,-1\n'@daily,-1\n' =1,-1\n' =1,-1\na;'=1,-1\n\
             \"a,\"\"b\"\" c\",-1\n\u{fffd}[2J,-1\n"
        );
    }

    #[test]
    fn no_row_is_lost_between_chunks() {
        for count in [0, 1, 200, 5000] {
            let (texts, columns) = (vec!["=text"; count], Columns::<Sample>::all());
            assert_eq!(whole(csv(columns, samples(&texts))).lines().count(), count + 1);
            let objects = samples(&texts).map(move |row| columns.of(row));
            let chunks = json(&serde_json::json!({ "total": count }), "rows", objects);
            let row = serde_json::json!({ "text": "=text", "number": -1, "hidden": true });
            assert_eq!(
                serde_json::from_str::<serde_json::Value>(&whole(chunks)).unwrap(),
                serde_json::json!({ "total": count, "rows": vec![row; count] })
            );
        }
    }
}
