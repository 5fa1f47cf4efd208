//! The members of a table that an author wrote, by key.

use std::collections::HashSet;

use super::node::Node;
use crate::util::error::{Error, Place, Result};
use crate::util::named::{nearest, unknown};

/// A null counts as absent. No key is there twice as the author wrote it, but an importer may put one there again.
#[derive(Clone, Debug)]
pub struct Fields {
    pub place: Place,
    members: Vec<Node>,
    /// The keys whose values are null.
    null_keys: Vec<String>,
}

impl Fields {
    pub fn empty(place: &Place) -> Self {
        Self { place: place.clone(), members: Vec::new(), null_keys: Vec::new() }
    }

    pub fn of_one(member: Node) -> Self {
        Self { place: member.place.clone(), members: vec![member], null_keys: Vec::new() }
    }

    /// Allows any key.
    pub fn of(table: &Node) -> Result<Self> {
        let mut members = table.members()?;
        let null_keys = members.extract_if(.., |member| member.is_null()).map(|member| member.key).collect();
        let mut seen = HashSet::new();
        for member in &members {
            if !seen.insert(&member.key) {
                return Err(member.error("appears twice; keep one"));
            }
        }
        Ok(Self { place: table.place.clone(), members, null_keys })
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
        let absent: Vec<_> = known.iter().copied().filter(|key| !self.has(key)).collect();
        let removed = self.take_if(|member| !known.contains(&member.key.as_str()));
        for member in &removed {
            if nearest(&member.key, known).is_some_and(|near| is_misspelling_of(near, &absent)) {
                return Err(unknown_key(member, known));
            }
        }
        Ok(removed.into_iter().map(|member| member.key).collect())
    }

    /// Refuses a key that looks like a misspelling of one of the `absent` keys.
    pub fn check_spelling(&self, absent: &[&str]) -> Result<()> {
        for member in &self.members {
            let Some(near) = nearest(member.shown_key(), absent) else { continue };
            // Other tools have keys such as `expected_route`, which are near ours and no slip.
            let is_slip = (1..=2).contains(&strsim::damerau_levenshtein(&member.key, near));
            if is_slip && is_misspelling_of(near, absent) {
                return Err(unknown_key(member, absent));
            }
        }
        Ok(())
    }

    /// The same members under other keys.
    pub fn respelt(&self, spelling: impl Fn(&str) -> String) -> Self {
        Self {
            place: self.place.clone(),
            members: self.members.iter().map(|member| member.renamed(&spelling(&member.key))).collect(),
            null_keys: self.null_keys.iter().map(|key| spelling(key)).collect(),
        }
    }

    /// Adds the members of a table that was under `key`. Messages call each `key.member`.
    pub fn add_group(&mut self, key: &str, group: Self) {
        for mut member in group.members {
            member.written_key = Some(format!("{key}.{}", member.shown_key()));
            self.members.push(member);
        }
        self.null_keys.extend(group.null_keys);
    }

    /// Adds all that `other` has, after its own members.
    pub fn append(&mut self, other: Self) {
        self.members.extend(other.members);
        self.null_keys.extend(other.null_keys);
    }

    pub fn put(&mut self, member: Node) {
        self.members.push(member);
    }

    pub fn take_if(&mut self, is_wanted: impl Fn(&Node) -> bool) -> Vec<Node> {
        self.members.extract_if(.., |member| is_wanted(member)).collect()
    }

    /// Takes out the members for all of `keys`.
    pub fn take(&mut self, keys: &[&str]) -> Vec<Node> {
        self.take_if(|member| keys.contains(&member.key.as_str()))
    }

    /// Takes out the member for the first of `keys` that is there.
    pub fn take_first(&mut self, keys: &[&str]) -> Option<Node> {
        let index = keys.iter().find_map(|key| self.members.iter().position(|member| member.key == *key))?;
        Some(self.members.remove(index))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Node> {
        self.members.iter()
    }

    pub fn keys_with_nulls(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| &member.key).chain(&self.null_keys).map(String::as_str)
    }

    pub fn is_null(&self, key: &str) -> bool {
        self.null_keys.iter().any(|null_key| null_key == key)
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

    /// The text of that member, if it is usable text. Other tools' keys may hold anything.
    pub fn first_text(&self, keys: &[&str]) -> Option<String> {
        self.first_of(keys)?.text().ok()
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
        self.members.iter().filter(|member| member.key == key).flat_map(Node::items).collect()
    }

    /// The members of the table under `key`. There are none if it is absent.
    pub fn members(&self, key: &str) -> Result<Vec<Node>> {
        self.get(key).map_or(Ok(Vec::new()), Node::members)
    }
}

/// Short words are all near each other.
fn is_misspelling_of(near: &str, absent: &[&str]) -> bool {
    near.len() > 4 && absent.contains(&near)
}

fn unknown_key(member: &Node, known: &[&str]) -> Error {
    member.place.error(unknown("key", &member.key, known))
}
