//! The rubrics that come with the program, for work that is made to be looked at.

use std::collections::BTreeMap;
use std::sync::LazyLock;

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

static RUBRICS: LazyLock<BTreeMap<Category, Vec<Rubric>>> =
    LazyLock::new(|| toml::from_str(include_str!("../../templates/judge/rubrics.toml")).expect("the file is valid"));

impl Category {
    pub fn rubric(self) -> Vec<Rubric> {
        RUBRICS[&self].clone()
    }
}
