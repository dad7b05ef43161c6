//! Builds nodes from what a parser reads.
//!
//! One `kubectl get` is a single list of any size, so its items are handed over one at a time and never held together.

use compact_str::CompactString;

use super::Flaw;
use super::document::may_be_list;
use crate::manifest::{Node, Value};

pub(super) const MAX_NESTING: usize = 128;

/// Takes a document or an item of its list, and for an item the entries of the list that came before `items`.
pub(super) type Sink<'a> = dyn FnMut(Node, &[Node]) -> Result<(), Flaw> + 'a;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Collection {
    Map,
    List,
}

struct Open {
    key: CompactString,
    line: u32,
    collection: Collection,
    /// Where its children start in [`Tree::children`].
    first_child: usize,
    /// Its children go to the sink.
    is_streamed: bool,
}

pub(super) struct Tree<'a> {
    /// Outermost first.
    open: Vec<Open>,
    /// The finished children of all that is open.
    children: Vec<Node>,
    sink: &'a mut Sink<'a>,
}

impl<'a> Tree<'a> {
    pub fn new(sink: &'a mut Sink<'a>) -> Self {
        Self { open: Vec::new(), children: Vec::new(), sink }
    }

    pub fn is_in_map(&self) -> bool {
        self.open.last().is_some_and(|open| open.collection == Collection::Map)
    }

    pub fn ensure_room_for(&self, levels: usize, line: u32) -> Result<(), Flaw> {
        if self.open.len() + levels > MAX_NESTING {
            return Err(Flaw::at(line, format!("nested deeper than the limit of {MAX_NESTING} levels")));
        }
        Ok(())
    }

    pub fn open(&mut self, key: CompactString, line: u32, collection: Collection) -> Result<(), Flaw> {
        self.ensure_room_for(1, line)?;
        let holds_objects = match self.open.len() {
            0 => true,
            1 => key == "items" && may_be_list(&self.children),
            _ => false,
        };
        let is_streamed = collection == Collection::List && holds_objects;
        self.open.push(Open { key, line, collection, first_child: self.children.len(), is_streamed });
        Ok(())
    }

    /// Ends the innermost collection. The caller then [adds](Self::add) it.
    pub fn close(&mut self) -> Node {
        let Open { key, line, collection, first_child, .. } =
            self.open.pop().expect("parsers end only what they began");
        let children = self.children.drain(first_child..).collect();
        let value = match collection {
            Collection::Map => Value::Map(children),
            Collection::List => Value::List(children),
        };
        Node { key, line, value }
    }

    pub fn add(&mut self, node: Node) -> Result<(), Flaw> {
        if self.open.last().is_none_or(|parent| parent.is_streamed) {
            return (self.sink)(node, &self.children);
        }
        self.children.push(node);
        Ok(())
    }
}
