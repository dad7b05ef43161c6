//! Holds a manifest's fields against those that a CronJob can have.

use std::sync::LazyLock;

use super::shape::{CRONJOB, Shape};
use super::{Check, Finding};
use crate::manifest::{Node, Scalar, Value, starts_with_constant};

/// More would only show that this is no CronJob, and each costs a search of every field.
const MOST_FINDINGS: usize = 50;
/// Stands for any index in a [`Home`].
const ITEM: &str = "[]";

pub(super) fn findings(root: &Node) -> Vec<Finding> {
    let mut walk = Walk { path: Vec::new(), found: Vec::new() };
    walk.visit(root, &CRONJOB);
    walk.found
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

struct Walk<'a> {
    path: Vec<Step<'a>>,
    found: Vec<Finding>,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, node: &'a Node, shape: &Shape) {
        match (&node.value, shape) {
            _ if !fits(node, shape) => self.add(|path| wrong_type(path, node, shape)),
            (Value::List(items), Shape::List(shape)) => {
                for (index, item) in items.iter().enumerate() {
                    self.within(Step::Index(index), |walk| walk.visit(item, shape));
                }
            }
            (Value::Map(entries), Shape::Map(shape)) => {
                for entry in entries {
                    self.within(Step::Key(&entry.key), |walk| walk.visit(entry, shape));
                }
            }
            (Value::Map(entries), Shape::Fields(fields)) => {
                for entry in entries.iter().filter(|entry| !is_for_a_tool(&entry.key)) {
                    let shape = fields.iter().find(|(name, _)| entry.key == name).map(|(_, shape)| shape);
                    self.within(Step::Key(&entry.key), |walk| walk.visit_field(node, entry, shape));
                }
            }
            _ => {}
        }
    }

    fn visit_field(&mut self, parent: &Node, field: &'a Node, shape: Option<&Shape>) {
        let Some(shape) = shape else { return self.add(|path| unknown_field(path, field)) };
        match parent.get(&field.key).filter(|&last| !std::ptr::eq(last, field)) {
            Some(last) if !is_same(field, last) => self.add(|path| repeated_field(path, field)),
            Some(_) => {}
            None => self.visit(field, shape),
        }
    }

    fn within(&mut self, step: Step<'a>, visit: impl FnOnce(&mut Self)) {
        if self.found.len() < MOST_FINDINGS {
            self.path.push(step);
            visit(self);
            self.path.pop();
        }
    }

    fn add(&mut self, finding: impl FnOnce(&[Step]) -> Finding) {
        let key = |step: &Step| match step {
            Step::Key(key) => key.to_string(),
            Step::Index(index) => index.to_string(),
        };
        self.found.push(finding(&self.path).at(&Vec::from_iter(self.path.iter().map(key))));
    }
}

/// Such as a strategic merge's `$patch`, or a placeholder.
fn is_for_a_tool(key: &str) -> bool {
    key.starts_with(['$', '(', '~']) || starts_with_constant(key)
}

fn fits(node: &Node, shape: &Shape) -> bool {
    matches!(
        (&node.value, shape),
        (Value::Null, _)
            | (_, Shape::Any)
            | (Value::Scalar(Scalar::Text, _), Shape::Text)
            | (Value::Scalar(Scalar::Integer(_), _), Shape::Integer)
            | (Value::Scalar(Scalar::Boolean(_), _), Shape::Boolean)
            | (Value::List(_), Shape::List(_))
            | (Value::Map(_), Shape::Map(_) | Shape::Fields(_))
    )
}

fn is_same(one: &Node, other: &Node) -> bool {
    let (ones, others) = (one.children(), other.children());
    (&one.key, one.text(), ones.len()) == (&other.key, other.text(), others.len())
        && ones.iter().zip(others).all(|(one, other)| is_same(one, other))
}

/// `spec.containers[0].image`.
fn spell(path: &[Step]) -> String {
    let steps = path.iter().map(|step| match step {
        Step::Key(key) => format!(".{key:.80}"),
        Step::Index(index) => format!("[{index}]"),
    });
    steps.collect::<String>().trim_start_matches('.').into()
}

fn wrong_type(path: &[Step], node: &Node, shape: &Shape) -> Finding {
    let found = match &node.value {
        Value::Null | Value::Scalar(Scalar::Text, _) => "text",
        Value::Scalar(Scalar::Boolean(_), _) => "a boolean",
        Value::Scalar(Scalar::Integer(_) | Scalar::Float, _) => "a number",
        Value::List(_) => "a list",
        Value::Map(_) => "a mapping",
    };
    let (wanted, fix) = match shape {
        Shape::Any | Shape::Text => ("text", "Put it in quotes."),
        Shape::Integer => ("a whole number", "Write a whole number, with no quotes or unit."),
        Shape::Boolean => ("true or false", "Write true or false, with no quotes."),
        Shape::List(_) => ("a list", "Start each item with a dash."),
        Shape::Map(_) | Shape::Fields(_) => ("a mapping", "Write it as key: value lines, with no dash."),
    };
    Finding::new(Check::WrongType, format!("{} is {found}, and Kubernetes takes only {wanted}.", spell(path)), fix)
}

fn repeated_field(path: &[Step], earlier: &Node) -> Finding {
    Finding::new(
        Check::RepeatedField,
        format!("{} is given twice, so the one on line {} has no effect.", spell(path), earlier.line),
        "Join the two, or remove one.",
    )
}

fn unknown_field(path: &[Step], field: &Node) -> Finding {
    let holder = &path[..path.len() - 1];
    let place = if holder.is_empty() { "a CronJob".into() } else { spell(holder) };
    let fix = match likeliest_home(holder, field) {
        None => "Remove it. kubectl explain cronjob --recursive lists the fields.".into(),
        Some(home) if home.distance_from(holder) == 0 => format!("Write {}.", home.name),
        Some(home) if home.name == field.key => format!("Move it: it belongs at {}.", home.spell()),
        Some(home) => format!("Did you mean {}?", home.spell()),
    };
    let reason = format!("{:.80} is no field of {place}, so Kubernetes refuses or drops it.", field.key);
    Finding::new(Check::UnknownField, reason, fix)
}

/// A field, and where it is.
struct Home {
    holder: Vec<&'static str>,
    name: &'static str,
    shape: &'static Shape,
}

static HOMES: LazyLock<Vec<Home>> = LazyLock::new(|| {
    fn collect(shape: &'static Shape, holder: &[&'static str], homes: &mut Vec<Home>) {
        match shape {
            Shape::List(item) => collect(item, &[holder, &[ITEM]].concat(), homes),
            Shape::Fields(fields) => {
                homes.extend(fields.iter().map(|(name, shape)| Home { holder: holder.to_vec(), name, shape }));
                // These are no places to move a field to, and would win over `containers` by their order.
                let others = ["ephemeralContainers", "managedFields", "ownerReferences"];
                for (name, shape) in fields.iter().filter(|(name, _)| !others.contains(name)) {
                    collect(shape, &[holder, &[name]].concat(), homes);
                }
            }
            _ => {}
        }
    }
    let mut homes = Vec::new();
    collect(&CRONJOB, &[], &mut homes);
    homes
});

impl Home {
    fn shared_steps(&self, path: &[Step]) -> usize {
        let is_same = |(own, step): &(&&str, &Step)| match step {
            Step::Key(key) => *own == key,
            Step::Index(_) => **own == ITEM,
        };
        self.holder.iter().zip(path).take_while(is_same).count()
    }

    /// The levels up and then down that a field in `holder` would move.
    fn distance_from(&self, holder: &[Step]) -> usize {
        self.holder.len() + holder.len() - 2 * self.shared_steps(holder)
    }

    /// Fields land too high or too low, or beside their holder. A namesake on a far branch is chance.
    fn is_in_reach_of(&self, holder: &[Step]) -> bool {
        const MOST_STEPS_ASIDE: usize = 2;
        let shared = self.shared_steps(holder);
        shared == holder.len() || self.holder.len() - shared <= MOST_STEPS_ASIDE
    }

    fn spell(&self) -> String {
        [&self.holder[..], &[self.name]].concat().join(".").replace(".[]", ITEM)
    }
}

fn likeliest_home(holder: &[Step], field: &Node) -> Option<&'static Home> {
    const LONGEST_NAME: usize = 64;
    let plain = |name: &str| name.replace(['-', '_'], "").to_lowercase();
    let name = Some(plain(&field.key)).filter(|name| name.len() <= LONGEST_NAME)?;
    // One slip for each five letters.
    let most_slips = name.len() / 5;
    let candidates = HOMES.iter().filter(|home| home.name.len().abs_diff(name.len()) <= most_slips);
    let ranked = candidates.filter(|home| home.is_in_reach_of(holder)).filter_map(|home| {
        let slips = Some(strsim::osa_distance(&name, &plain(home.name))).filter(|&slips| slips <= most_slips)?;
        Some(((!fits(field, home.shape), home.distance_from(holder), slips), home))
    });
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, home)| home)
}
