//! Makes rows for a suite's `sizes`, with its `generator` or with that of the built-in operation that it starts with.

use std::collections::BTreeSet;

use serde_json::json;

use super::author_suite::AuthorSuite;
use super::fields::Fields;
use super::gather::Gatherer;
use super::node::Node;
use super::rows::Row;
use crate::experiment::cases::one_item_a_line;
use crate::experiment::size_limits::{MAX_GENERATED_FOR_AUTHOR, check_generated};
use crate::experiment::suite::Suite;
use crate::util::error::{Error, Result};
use crate::util::random::Random;
use crate::util::text::count;

/// A stand-in has no more records than this, which is enough to show that a later step refuses its traps.
const STAND_IN_RECORDS: usize = 64;

/// What the built-in generators are to make.
#[derive(Clone, Copy, PartialEq)]
pub enum Inputs {
    Real,
    StandIns,
}

struct Generated {
    id: String,
    input: String,
}

impl AuthorSuite {
    /// Refuses `settings` that would have too much generated.
    pub(super) fn check_generated(&self, settings: &Suite) -> Result<()> {
        if settings.sizes.len().saturating_mul(settings.cases) > MAX_GENERATED_FOR_AUTHOR {
            let problem = format!("the suite would generate over {MAX_GENERATED_FOR_AUTHOR} cases; lower `cases`");
            return Err(self.top.place_of("generator").error(problem));
        }
        // An author's generator gives `SIZE` a meaning of its own.
        if self.top.has("generator") { Ok(()) } else { check_generated(&settings.sizes, settings.cases) }
    }
}

impl Gatherer<'_> {
    pub fn generated_rows(&mut self) -> Result<Vec<Row>> {
        let settings = self.settings;
        let place = self.author.top.place_of("generator");
        let mut rows = Vec::new();
        for &size in &settings.sizes {
            let mut distinct_inputs = BTreeSet::new();
            for index in 0..settings.cases {
                let Generated { id, input } = self.generate(size, index)?;
                let table = Node::from_json(place.clone(), "case", &json!({ "input": input }).to_string());
                rows.push(Row { size: Some(size), ..Row::native(id, Fields::of(&table)?, &self.author.scope) });
                distinct_inputs.insert(input);
            }
            if distinct_inputs.len() < settings.cases {
                let cases = count(settings.cases, "case");
                let distinct = count(distinct_inputs.len(), "distinct input");
                let note = format!("The {cases} of size {size} have {distinct}. Does the generator use $SEED?");
                self.loaded.notes.push(note);
            }
        }
        Ok(rows)
    }

    fn generate(&mut self, size: usize, index: usize) -> Result<Generated> {
        if let Some(generator) = self.author.top.get("generator") {
            return self.run_generator(generator, size, index);
        }
        let Some(operation) = self.author.first_step().definition.built_in else {
            return Err(Error::input("sizes need a `generator` in the suite; add one"));
        };
        let generator = self.settings.generator();
        let records = if self.inputs == Inputs::StandIns { size.min(STAND_IN_RECORDS) } else { size };
        self.loaded.has_stand_ins |= records < size;
        let (_, input) = generator.input(operation, records, index)?;
        Ok(Generated { id: generator.id(operation, size, index), input: one_item_a_line(&input) })
    }

    fn run_generator(&mut self, generator: &Node, size: usize, index: usize) -> Result<Generated> {
        let id = format!("n{size}-s{}-{}", self.settings.seed, index + 1);
        // Every language's generators take 31 bits.
        let seed = Random::new(self.settings.seed, &id).bits() >> 33;
        let subject = format!("SIZE={size} SEED={seed}");
        let variables = [("SIZE", size.to_string()), ("SEED", seed.to_string())];
        let Some(input) = self.commands.output(generator, &subject, &variables, b"")? else {
            // A dry run needs a stand-in that differs from case to case.
            return Ok(Generated { id, input: subject });
        };
        if input.trim().is_empty() {
            return Err(generator.error(format!("printed nothing for {subject}; print the input")));
        }
        Ok(Generated { id, input })
    }
}
