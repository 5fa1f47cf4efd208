//! The members of a table that an author wrote, by key.

use std::collections::HashSet;

use super::node::Node;
use crate::util::error::{Error, Place, Result};
use crate::util::named::{nearest, unknown};

/// No key is there twice, and a null counts as absent.
#[derive(Clone, Debug)]
pub struct Fields {
    pub place: Place,
    members: Vec<Node>,
}

impl Fields {
    /// Allows any key.
    pub fn of(table: &Node) -> Result<Self> {
        let mut members = table.members()?;
        members.retain(|member| !member.is_null());
        let mut seen = HashSet::new();
        for member in &members {
            if !seen.insert(&member.key) {
                return Err(member.error("appears twice; keep one"));
            }
        }
        Ok(Self { place: table.place.clone(), members })
    }

    /// Refuses a key that is not `known`.
    pub fn strict(table: &Node, known: &[&str]) -> Result<Self> {
        let fields = Self::of(table)?;
        if let Some(member) = fields.members.iter().find(|member| !known.contains(&member.key.as_str())) {
            return Err(unknown_key(member, known));
        }
        Ok(fields)
    }

    /// Takes out the keys that are not `known` and returns them, but refuses one that looks like a misspelling.
    pub fn remove_unknown(&mut self, known: &[&str]) -> Result<Vec<String>> {
        let removed: Vec<_> = self.members.extract_if(.., |member| !known.contains(&member.key.as_str())).collect();
        for member in &removed {
            // Short words are all near each other.
            if nearest(&member.key, known).is_some_and(|near| near.len() > 4 && !self.has(near)) {
                return Err(unknown_key(member, known));
            }
        }
        Ok(removed.into_iter().map(|member| member.key).collect())
    }

    pub fn remove_blanks(&mut self) {
        self.members.retain(|member| !member.is_blank());
    }

    /// Reads the first of `aliases` that is there as `key`, unless `key` is there itself.
    pub fn alias(&mut self, key: &str, aliases: &[&str]) {
        if self.has(key) {
            return;
        }
        for alias in aliases {
            if let Some(member) = self.members.iter_mut().find(|member| member.key == *alias) {
                member.written_key = Some(std::mem::replace(&mut member.key, key.into()));
                return;
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.members.iter().find(|member| member.key == key)
    }

    /// The member for the first of `keys` that is there.
    pub fn first_of(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().find_map(|key| self.get(key))
    }

    /// `owner` is what the message calls this table.
    pub fn require(&self, key: &str, owner: &str) -> Result<&Node> {
        self.get(key).ok_or_else(|| self.place.error(format!("{owner} has no `{key}`; add one")))
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn has_any(&self, keys: &[&str]) -> bool {
        self.first_of(keys).is_some()
    }

    /// The place of `key`, or that of the table if it has no such key.
    pub fn place_of(&self, key: &str) -> &Place {
        self.get(key).map_or(&self.place, |node| &node.place)
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        self.get(key).map(Node::text).transpose()
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.get(key).map(Node::flag).transpose()
    }

    /// The items of the list under `key`. There are none if it is absent.
    pub fn items(&self, key: &str) -> Vec<Node> {
        self.get(key).map(Node::items).unwrap_or_default()
    }

    /// The members of the table under `key`. There are none if it is absent.
    pub fn members(&self, key: &str) -> Result<Vec<Node>> {
        self.get(key).map_or(Ok(Vec::new()), Node::members)
    }
}

fn unknown_key(member: &Node, known: &[&str]) -> Error {
    member.place.error(unknown("key", &member.key, known))
}
