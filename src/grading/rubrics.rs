//! The rubrics that come with the program, for work that is made to be looked at.

use std::collections::BTreeMap;

use super::kinds::criteria::Rubric;
use crate::util::named::named_enum;

named_enum! {
    pub enum Category {
        Charts,
        Posters,
        Slides,
        Reports,
        Websites,
    }
}

impl Category {
    pub fn rubric(self) -> Vec<Rubric> {
        let mut all: BTreeMap<Self, Vec<Rubric>> =
            toml::from_str(include_str!("../../templates/judge/rubrics.toml")).expect("the file is valid");
        all.remove(&self).expect("every category is in the file")
    }
}
