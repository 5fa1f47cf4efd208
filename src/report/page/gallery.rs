//! The pictures that a page carries, each once.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use crate::agent::image::{Image, media_type};
use crate::util::hash::digest;

/// Only plain images get in. A drawing or a page comes as a picture of it, so nothing of an agent's can run.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Gallery {
    /// As `data:` addresses.
    pictures: Vec<String>,
    #[serde(skip)]
    places: HashMap<[u8; 32], usize>,
    #[serde(skip)]
    bytes: usize,
    /// It takes no picture that would bring it over this many bytes.
    #[serde(skip)]
    pub limit: usize,
    /// The hashes of those that it has had no room for.
    #[serde(skip)]
    pub left_out: HashSet<[u8; 32]>,
}

impl Gallery {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The picture's place, unless there is no room for it or it is no picture.
    pub fn add(&mut self, bytes: &[u8]) -> Option<usize> {
        let hash = digest([bytes]);
        if let Some(place) = self.places.get(&hash) {
            return Some(*place);
        }
        let address = Image { media_type: media_type(bytes)?, bytes: bytes.into() }.url();
        if self.bytes + address.len() > self.limit {
            self.left_out.insert(hash);
            return None;
        }
        self.left_out.remove(&hash);
        self.bytes += address.len();
        self.places.insert(hash, self.pictures.len());
        self.pictures.push(address);
        Some(self.pictures.len() - 1)
    }
}
