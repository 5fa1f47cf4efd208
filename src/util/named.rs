//! Enums whose variants have one spelling in flags, suites, records and reports.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

/// Declares such an enum with the derives that all of them need. A variant's spelling is its name in kebab case,
/// unless `#[strum(serialize = "...")]` gives another.
macro_rules! named_enum {
    ($(#[$attribute:meta])* pub enum $type:ident $variants:tt) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray, strum::VariantNames)]
        #[strum(serialize_all = "kebab-case")]
        #[strum(parse_err_ty = String, parse_err_fn = $crate::util::named::unknown_value::<$type>)]
        #[serde(into = "&str", try_from = "String")]
        pub enum $type $variants

        impl $type {
            /// Every variant.
            pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

            /// The spelling in flags and files.
            pub fn name(self) -> &'static str {
                self.into()
            }
        }

        impl TryFrom<String> for $type {
            type Error = String;

            fn try_from(text: String) -> std::result::Result<Self, String> {
                text.parse()
            }
        }
    };
}
pub(crate) use named_enum;

/// The message for a word that is none of an enum's spellings.
pub fn unknown_value<T: strum::VariantNames>(word: &str) -> String {
    unknown("value", word, T::VARIANTS)
}

/// The known word that `word` is probably a misspelling of.
pub fn nearest<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    let word = word.trim().to_lowercase();
    let mut candidates = Vec::new();
    for &candidate in known {
        let distance = strsim::damerau_levenshtein(&word, candidate);
        // One slip is allowed for every four letters.
        if distance <= candidate.len().div_ceil(4) {
            candidates.push((distance, candidate));
        }
    }
    let (_, nearest) = candidates.into_iter().min()?;
    Some(nearest)
}

/// The message for a `kind` of word that is not among `known`.
pub fn unknown(kind: &str, word: &str, known: &[&str]) -> String {
    match nearest(word, known) {
        Some(near) => format!("unknown {kind} {word:?}; did you mean `{near}`?"),
        None => format!("unknown {kind} {word:?}; use one of: {}", known.join(", ")),
    }
}

/// Keeps one copy of a name for good. There are few names and many arms, which can then copy theirs freely.
pub fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(kept) = names.get(name) {
        return kept;
    }
    let kept = name.to_owned().leak();
    names.insert(kept);
    kept
}
