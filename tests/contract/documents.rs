//! Generates inputs as trees, and spells them in every way that JSON allows.

use std::cell::RefCell;
use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngAlgorithm, TestRng};

#[derive(Clone, Debug)]
pub enum Tree {
    Literal(String),
    Text(String),
    Array(Vec<Tree>),
    Object(Vec<(String, Tree)>),
}

impl Tree {
    pub fn plain(&self) -> String {
        self.spell(&mut || 0)
    }

    /// With spaces and escapes chosen by `seed`.
    pub fn varied(&self, seed: [u8; 32]) -> String {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
        self.spell(&mut || random.next_u32() as usize % 12)
    }

    fn spell(&self, choose: &mut impl FnMut() -> usize) -> String {
        let text = match self {
            Self::Literal(text) => text.clone(),
            Self::Text(text) => format!(
                "\"{}\"",
                text.chars().map(|character| spell_character(character, choose())).collect::<String>()
            ),
            Self::Array(items) => {
                format!("[{}]", items.iter().map(|item| item.spell(choose)).collect::<Vec<_>>().join(","))
            }
            Self::Object(members) => {
                let member = |(key, value): &(String, Tree)| {
                    format!("{}:{}", Self::Text(key.clone()).spell(choose), value.spell(choose))
                };
                format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(","))
            }
        };
        let mut space = || ["", " ", "\t", "\r\n"].get(choose()).copied().unwrap_or_default();
        [space(), &text, space()].concat()
    }
}

fn spell_character(character: char, choice: usize) -> String {
    let units = character.encode_utf16(&mut [0; 2]).to_vec();
    match (choice, character) {
        (1, _) => units.iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        (2, _) => units.iter().map(|unit| format!("\\u{unit:04X}")).collect(),
        (3..8, '/') => "\\/".into(),
        _ => serde_json::to_string(&character).unwrap().strip_prefix('"').unwrap().strip_suffix('"').unwrap().into(),
    }
}

/// Each is parsed once, since a recursive strategy asks for its patterns again for every value.
fn pattern(regex: &'static str) -> BoxedStrategy<String> {
    thread_local!(static PARSED: RefCell<HashMap<&'static str, BoxedStrategy<String>>> = RefCell::default());
    let parse = || proptest::string::string_regex(regex).unwrap().boxed();
    PARSED.with_borrow_mut(|parsed| parsed.entry(regex).or_insert_with(parse).clone())
}

fn text() -> BoxedStrategy<String> {
    prop_oneof![
        pattern(r#"[ab \x00-\x20"\\/\[\]{}ΣİK\x7f\u{85}\u{a0}\u{180e}\u{2000}-\u{200b}\u{2028}\u{3000}\u{feff}\u{ff5e}😀]{0,5}"#),
        pattern(r"\p{Age=13.0}{0,12}"),
        pattern(r"\s{0,2}((?i-u)to ?do|pending|doing|in  ?progress|wip|done|completed?|blocked|nan|\\ud800)\s{0,2}"),
    ]
    .boxed()
}

fn number() -> BoxedStrategy<String> {
    pattern(r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,3})?([eE][+-]?[0-9]{1,3})?")
}

/// Integer ids that often tie, and gather round the sizes at which machine integers end.
pub fn integer_id() -> BoxedStrategy<Tree> {
    prop_oneof![
        3 => pattern("[1-9]?[0-9]").prop_map(Tree::Text),
        3 => pattern(r" ?[+-]?0{0,2}[0-2]\s?").prop_map(Tree::Text),
        3 => pattern("[+-]?0?(9{7,9}|9{16,19}|10{16,19}|922337203685477580|1844674407370955161|429496729)[5-9]").prop_map(Tree::Text),
        2 => pattern("-?(0|[1-9][0-9]{0,30})").prop_map(Tree::Literal),
        1 => (pattern("-?"), 1..3).prop_map(|(sign, last)| Tree::Literal(format!("{sign}{}{last}", "7".repeat(4400)))),
    ]
    .boxed()
}

pub fn any_id() -> BoxedStrategy<Tree> {
    let near = pattern(r"(task-|task-0000000|[+-]{1,2}|1_)[0-2\x00]{0,2}");
    prop_oneof![integer_id(), text().prop_map(Tree::Text), near.prop_map(Tree::Text), number().prop_map(Tree::Literal)]
        .boxed()
}

fn key() -> BoxedStrategy<String> {
    prop_oneof![3 => pattern(r"title|status|a|b|ID| id|\$serde_json::private::(Number|RawValue)"), 1 => text()].boxed()
}

fn value() -> BoxedStrategy<Tree> {
    let leaf = prop_oneof![3 => text().prop_map(Tree::Text), 1 => number().prop_map(Tree::Literal), 1 => pattern("true|false|null").prop_map(Tree::Literal)];
    let nested = leaf.clone().prop_recursive(3, 8, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Tree::Array),
            vec((prop_oneof![key(), Just("id".into())], inner), 0..4).prop_map(Tree::Object)
        ]
    });
    prop_oneof![leaf, nested].boxed()
}

/// Valid records for normalize. Keys may repeat.
pub fn records() -> BoxedStrategy<Vec<Vec<(String, Tree)>>> {
    let with = |id: BoxedStrategy<Option<Tree>>| {
        let fields = (id, vec((key(), value()), 0..5)).prop_map(|(id, mut fields)| {
            fields.extend(id.map(|id| ("id".into(), id)));
            fields
        });
        vec(fields.prop_shuffle(), 0..8)
    };
    prop_oneof![with(integer_id().prop_map(Some).boxed()), with(proptest::option::weighted(0.9, any_id()).boxed())]
        .boxed()
}

pub fn array_of(records: &[Vec<(String, Tree)>]) -> Tree {
    Tree::Array(records.iter().cloned().map(Tree::Object).collect())
}

/// Tasks that depend on earlier ones. Ids may repeat, and `loops` lets dependencies point forwards.
fn tasks() -> BoxedStrategy<Vec<Vec<(String, Tree)>>> {
    let with = |id| vec((id, vec(any::<Index>(), 0..3), vec((key(), value()), 0..2)), 0..8);
    let tasks =
        (prop_oneof![with(integer_id()), with(any_id())], prop::bool::weighted(0.2)).prop_map(|(tasks, loops)| {
            let task = |(position, (id, deps, other)): (usize, &(Tree, Vec<Index>, Vec<_>))| {
                let pool = if loops { &tasks[..] } else { &tasks[..position] };
                let deps = deps.iter().filter(|_| !pool.is_empty()).map(|dep| dep.get(pool).0.clone());
                [vec![("id".into(), id.clone()), ("deps".into(), Tree::Array(deps.collect()))], other.clone()].concat()
            };
            tasks.iter().enumerate().map(task).collect::<Vec<_>>()
        });
    tasks.prop_shuffle().boxed()
}

/// A field that may be bad, may shadow or be shadowed, or may nest to just about the limit.
fn intruder() -> BoxedStrategy<(String, Tree)> {
    let deep = (96..101usize, any::<u128>()).prop_map(|(depth, kinds)| {
        let wrap = |inner, level| {
            if kinds >> level & 1 == 0 { Tree::Array(vec![inner]) } else { Tree::Object(vec![("a".into(), inner)]) }
        };
        (0..depth).fold(Tree::Text(" [ ".into()), wrap)
    });
    (pattern("id|deps|deps|a"), prop_oneof![value(), vec(any_id(), 0..2).prop_map(Tree::Array), deep]).boxed()
}

const SPLINTERS: [&[u8]; 22] = [
    b"",
    b"",
    b"\"",
    b"\\",
    b",",
    b":",
    b"[",
    b"]",
    b"{",
    b"}",
    b"0",
    b"-",
    b".",
    b"e",
    b"\0",
    b"\xff",
    b"\\ud800",
    b"\\udc00",
    b"NaN",
    b"-Infinity",
    b"\xef\xbb\xbf",
    b"1,",
];

/// Standard input for either operation, valid or not.
pub fn input(for_toposort: bool) -> BoxedStrategy<Vec<u8>> {
    let records = if for_toposort { tasks() } else { records() };
    let intrusion = proptest::option::weighted(0.4, (any::<[Index; 2]>(), intruder()));
    let tree = (records, intrusion).prop_map(|(mut records, intrusion)| {
        if let Some(([which, place], field)) = intrusion.filter(|_| !records.is_empty()) {
            let record = which.get_mut(&mut records);
            record.insert(place.index(record.len() + 1), field);
        }
        array_of(&records)
    });
    let damage = proptest::option::weighted(0.25, (any::<Index>(), 0..2usize, select(&SPLINTERS[..])));
    let document = (prop_oneof![12 => tree, 1 => value()], any::<[u8; 32]>(), 0..12, damage);
    document
        .prop_map(|(tree, seed, encoding, damage)| {
            let text = tree.varied(seed);
            let marked = format!("\u{FEFF}{text}");
            let mut bytes = match encoding {
                0 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                1 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                2 => marked.into_bytes(),
                _ => text.into_bytes(),
            };
            if let Some((place, removed, splinter)) = damage {
                let at = place.index(bytes.len());
                bytes.splice(at..at + removed, splinter.iter().copied());
            }
            bytes
        })
        .boxed()
}

/// Every character of Unicode 13, alone and inside a label, a key and an id.
pub fn all_of_unicode_13() -> String {
    use regex_syntax::hir::{Class, HirKind};
    let HirKind::Class(Class::Unicode(class)) = regex_syntax::parse(r"\p{Age=13.0}").unwrap().into_kind() else {
        panic!()
    };
    let characters: Vec<char> = class.iter().flat_map(|range| range.start()..=range.end()).collect();
    assert!(characters.len() > 280_000);
    let record = |chunk: &[char]| {
        let joined: String = chunk.iter().collect();
        let each = Tree::Array(chunk.iter().map(|character| Tree::Text(character.to_string())).collect());
        let label = Tree::Text(format!("A{joined}Σ"));
        vec![("id".into(), Tree::Text(format!("x{}x", chunk[0]) + &joined)), ("status".into(), label), (joined, each)]
    };
    array_of(&characters.chunks(64).rev().map(record).collect::<Vec<_>>()).varied([7; 32])
}
