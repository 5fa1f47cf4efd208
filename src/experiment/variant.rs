//! What an arm is given of a skill. Flags, suites and reports call this factor the mode.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};

use crate::util::named::{intern, named_enum, unknown};

/// Starts the name of a variant that lacks some parts. An author's names have no colon.
const WITHOUT: &str = "without:";

named_enum! {
    /// Where a skill keeps its logic, from the most portable way to the least.
    pub enum Packaging {
        DocOnly,
        InlineCode,
        Script,
        CompiledBinary,
        Wasm,
    }
}

impl Packaging {
    /// What a command has before the path of this packaging's program.
    pub fn runner(self) -> &'static str {
        match self {
            Self::Script => "python3 ",
            Self::Wasm => "wasi-run ",
            Self::DocOnly | Self::InlineCode | Self::CompiledBinary => "",
        }
    }

    /// Where in its skill's folder this packaging keeps a program called `name`.
    pub fn program_path(self, name: impl fmt::Display) -> Option<String> {
        match self {
            Self::Script => Some(format!("scripts/{name}.py")),
            Self::CompiledBinary => Some(format!("bin/{name}")),
            Self::Wasm => Some(format!("bin/{name}.wasm")),
            Self::DocOnly | Self::InlineCode => None,
        }
    }
}

named_enum! {
    /// What an agent gets in place of a skill.
    pub enum Baseline {
        /// The skill's rules, in the prompt.
        InPrompt,
        None,
    }
}

/// One form of a skill, known by its name. Packagings and baselines are the variants whose properties are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(into = "&str")]
pub enum Variant {
    Packaged(Packaging),
    /// A folder of the author's, taken as it is.
    Named(&'static str),
    /// The author's skill less the parts that the name numbers, as in `without:1-4,7`. Only `eval --ablate` makes one.
    Ablated(&'static str),
    Baseline(Baseline),
}

impl Variant {
    pub const DOC_ONLY: Self = Self::Packaged(Packaging::DocOnly);
    pub const INLINE_CODE: Self = Self::Packaged(Packaging::InlineCode);
    pub const SCRIPT: Self = Self::Packaged(Packaging::Script);
    pub const COMPILED_BINARY: Self = Self::Packaged(Packaging::CompiledBinary);
    pub const WASM: Self = Self::Packaged(Packaging::Wasm);
    /// The author's skill as it is today.
    pub const SKILL: Self = Self::Named("skill");
    /// An older version of that skill.
    pub const PREVIOUS: Self = Self::Named("previous");
    /// The last version that met `no-regression`, where that is not the previous one. Only `eval` adds it to a plan.
    pub const LAST_GOOD: Self = Self::Named("last-good");
    /// The trials of a library's skill from when it had other rivals. Only `eval` adds it, and never runs it.
    pub const OLD_LIBRARY: Self = Self::Named("old-library");
    pub const IN_PROMPT: Self = Self::Baseline(Baseline::InPrompt);
    pub const NONE: Self = Self::Baseline(Baseline::None);

    /// The variants whose names have a meaning to flags and suites, in the order in which reports list them.
    pub const KNOWN: &[Self] = &[
        Self::DOC_ONLY,
        Self::INLINE_CODE,
        Self::SCRIPT,
        Self::COMPILED_BINARY,
        Self::WASM,
        Self::SKILL,
        Self::PREVIOUS,
        Self::IN_PROMPT,
        Self::NONE,
    ];

    /// The variant of this name. Any name that is not a packaging's or a baseline's is a folder of the author's.
    pub fn new(name: &str) -> Self {
        match Self::KNOWN.iter().find(|known| known.name() == name) {
            Some(known) => *known,
            None if name.starts_with(WITHOUT) => Self::Ablated(intern(name)),
            None => Self::Named(intern(name)),
        }
    }

    /// The skill less these parts, which are counted from 0.
    pub fn without(parts: &BTreeSet<usize>) -> Self {
        let numbers: Vec<_> = parts.iter().map(|part| part + 1).collect();
        let mut ranges = Vec::new();
        for run in numbers.chunk_by(|number, next| number + 1 == *next) {
            ranges.push(match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            });
        }
        Self::new(&format!("{WITHOUT}{}", ranges.join(",")))
    }

    /// Those of a skill's `count` parts that it lacks, counted from 0.
    pub fn removed_parts(self, count: usize) -> BTreeSet<usize> {
        let Self::Ablated(name) = self else { return BTreeSet::new() };
        let mut parts = BTreeSet::new();
        for range in name.trim_start_matches(WITHOUT).split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            if let (Ok(first), Ok(last)) = (first.parse::<usize>(), last.parse::<usize>()) {
                parts.extend(first.saturating_sub(1)..last.min(count));
            }
        }
        parts
    }

    /// The message for a variant that is neither a known one nor among a suite's `own`.
    pub fn unknown_among(self, own: BTreeSet<Self>) -> String {
        let names: Vec<_> = Self::KNOWN.iter().copied().chain(own).map(Self::name).collect();
        unknown("value", self.name(), &names)
    }

    pub fn is_ablated(self) -> bool {
        matches!(self, Self::Ablated(_))
    }

    /// The variant whose stored files it is made from.
    pub fn source(self) -> Self {
        if self.is_ablated() { Self::SKILL } else { self }
    }

    /// Whether the author chose its name.
    pub fn is_authors_own(self) -> bool {
        matches!(self, Self::Named(_)) && self != Self::SKILL && !self.is_older_version()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Packaged(packaging) => packaging.name(),
            Self::Named(name) | Self::Ablated(name) => name,
            Self::Baseline(baseline) => baseline.name(),
        }
    }

    pub fn packaging(self) -> Option<Packaging> {
        match self {
            Self::Packaged(packaging) => Some(packaging),
            Self::Named(_) | Self::Ablated(_) | Self::Baseline(_) => None,
        }
    }

    pub fn is_packaging(self) -> bool {
        matches!(self, Self::Packaged(_))
    }

    /// Whether it is there for the author's skill to be held against.
    pub fn is_older_version(self) -> bool {
        [Self::PREVIOUS, Self::LAST_GOOD, Self::OLD_LIBRARY].contains(&self)
    }

    /// Whether it is the skill as it is today, in any packaging, and so is held against baselines and older versions.
    pub fn is_contender(self) -> bool {
        self.has_skill() && !self.is_older_version() && !self.is_ablated()
    }

    pub fn has_skill(self) -> bool {
        !matches!(self, Self::Baseline(_))
    }

    /// Two variants are compared one way round only: a skill against a baseline, the newer version against the older,
    /// and otherwise the one that is listed later against the earlier.
    pub fn is_held_against(self, other: Self) -> bool {
        match (self, other) {
            _ if self.has_skill() != other.has_skill() => self.has_skill(),
            // Ablation has an analysis of its own, which allows for how its arms were chosen.
            _ if self.is_ablated() || other.is_ablated() => false,
            (Self::SKILL, other) if other.is_older_version() => true,
            (own, Self::SKILL) if own.is_older_version() => false,
            _ => self > other,
        }
    }

    /// Packagings come first, then the author's variants with the current one leading, and then the baselines.
    fn sort_key(self) -> (usize, usize, &'static str) {
        match self {
            Self::Packaged(packaging) => (0, packaging as usize, ""),
            Self::SKILL => (1, 0, ""),
            Self::PREVIOUS => (1, 1, ""),
            Self::Named(name) => (1, 2, name),
            Self::Ablated(name) => (1, 3, name),
            Self::Baseline(baseline) => (2, baseline as usize, ""),
        }
    }
}

impl Ord for Variant {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for Variant {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<Packaging> for Variant {
    fn from(packaging: Packaging) -> Self {
        Self::Packaged(packaging)
    }
}

impl From<Variant> for &'static str {
    fn from(variant: Variant) -> Self {
        variant.name()
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

/// Reads a name where there is no suite, and so only the known ones mean anything.
impl FromStr for Variant {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let variant = Self::new(name);
        if Self::KNOWN.contains(&variant) { Ok(variant) } else { Err(variant.unknown_among(BTreeSet::new())) }
    }
}

/// Any name will do here. A suite refuses one for which it has no skill.
impl<'de> Deserialize<'de> for Variant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::new(&String::deserialize(deserializer)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_other_name_is_a_skill_and_is_listed_before_the_baselines() {
        let shorter = Variant::new("a-shorter-one");
        assert!(shorter.has_skill() && !shorter.is_packaging());
        assert!(Variant::KNOWN.is_sorted());
        assert!(Variant::PREVIOUS < shorter && shorter < Variant::IN_PROMPT);
        assert_eq!(Variant::new("wasm"), Variant::WASM);
    }

    #[test]
    fn the_name_of_an_ablated_variant_holds_its_parts() {
        let parts = BTreeSet::from([0, 1, 2, 6, 9, 10]);
        let variant = Variant::without(&parts);
        assert_eq!(variant.name(), "without:1-3,7,10-11");
        assert_eq!(Variant::new(variant.name()).removed_parts(20), parts);
        assert!(!variant.is_contender() && variant.source() == Variant::SKILL);
    }
}
