//! The leaks that a program can find in a drafted case. Paraphrases are left to the review.

use super::answers::Drafted;
use super::passages::{Passages, Words};
use crate::experiment::names::SKILL_FILE;
use crate::experiment::skills::Skill;
use crate::util::encoding::decode_lossy;
use crate::util::tree::{File, Tree};

/// So many words in a row are not shared by chance.
const PASSAGE: usize = 8;
/// Code and data have more boilerplate.
const FILE_PASSAGE: usize = 16;
const SHORTEST_CRITERION: usize = 4;

pub struct Screen<'a> {
    skill: &'a Skill,
    for_prompts: Passages,
    for_files: Passages,
}

fn words_in(files: &Tree) -> Vec<Words> {
    let text = |file: &File| decode_lossy(&file.bytes);
    // Compressed data is about a tenth control characters. A stray one must not hide a text.
    let is_text = |text: &String| {
        let controls = text.bytes().filter(|byte| matches!(byte, 1..=8 | 14..=26)).count();
        controls <= 2 + text.len() / 100
    };
    files.values().map(text).filter(is_text).map(|text| Words::of(&text.replace('\0', ""))).collect()
}

impl<'a> Screen<'a> {
    pub fn new(skill: &'a Skill) -> Self {
        let texts = words_in(&skill.files);
        Self { skill, for_prompts: Passages::of(&texts, PASSAGE), for_files: Passages::of(&texts, FILE_PASSAGE) }
    }

    /// The first leak. `artifact` is empty if the case has none.
    pub fn leak(&self, case: &Drafted, artifact: &Tree) -> Option<String> {
        let criteria = &case.criteria;
        let prompt = ("the prompt".to_owned(), &case.prompt, &self.for_prompts);
        let files = case.files.iter().map(|(path, content)| (format!("its file {path}"), content, &self.for_files));
        for (what, text, passages) in [prompt].into_iter().chain(files) {
            let words = Words::of(text);
            let is_in = |criterion: &&String| {
                Some(Words::of(criterion)).is_some_and(|one| one.count() >= SHORTEST_CRITERION && words.holds(&one))
            };
            // A fact in an input file may well be what an assertion asks for.
            let assertions = criteria.assertions.iter().filter(|_| *text == case.prompt);
            if let Some(name) = self.named_in(text, case) {
                return Some(format!("{what} names the skill: {name:?}"));
            } else if let Some(run) = passages.shared(&words).next() {
                return Some(format!("{what} repeats the skill: {:?}", run.join(" ")));
            } else if let Some(criterion) = criteria.expected_output.iter().chain(assertions).find(is_in) {
                return Some(format!("{what} gives away {criterion:?}"));
            }
        }

        // The arm without the skill would fail such a criterion whatever it did.
        let questions = criteria.rubric.iter().flat_map(|one| one.levels.values().chain([&one.question, &one.name]));
        let mut texts = criteria.expected_output.iter().chain(&criteria.assertions).chain(questions);
        if let Some(name) = texts.find_map(|text| self.named_in(text, case)) {
            return Some(format!("a criterion names the skill: {name:?}"));
        }
        if let Some(path) = artifact.keys().find(|path| case.prompt.contains(*path)) {
            return Some(format!("the prompt points to {path}, which agents do not get"));
        }
        let mut given = case.tree();
        given.insert(String::new(), File::plain(case.prompt.as_str()));
        holds_artifact(&given, artifact).then(|| "its prompt and files hold the artifact, or most of it".into())
    }

    /// The words that point to the skill. A name such as `pdf` is also the ordinary word for the job.
    fn named_in(&self, text: &str, case: &Drafted) -> Option<String> {
        let (name, words, text) = (self.skill.name.to_lowercase(), Words::of(text), text.to_lowercase());
        let phrases = [format!("{name} skill"), format!("skill {name}")];
        let phrase = phrases.into_iter().find(|phrase| words.holds(&Words::of(phrase)));

        let mut marks = vec![format!("/{name}"), format!("${name}")];
        marks.extend(name.contains(['-', '_']).then_some(name));
        let bundled = self.skill.files.keys().filter(|path| path.contains('/') || *path == SKILL_FILE);
        marks.extend(bundled.filter(|path| !case.files.contains_key(*path)).map(|path| path.to_lowercase()));
        marks.push(format!("skill/{}.txt", SKILL_FILE.to_lowercase()));
        phrase.or_else(|| marks.into_iter().find(|mark| stands_alone(mark, &text)))
    }
}

/// Whether `text` has `mark` other than as part of a longer name, such as `release-notes.md`. A file is
/// named whatever folder it is in.
fn stands_alone(mark: &str, text: &str) -> bool {
    let joins = |one: char| one.is_ascii_alphanumeric() || "-_<".contains(one);
    text.match_indices(mark).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + mark.len()..]);
        let is_in_path = !mark.contains('.') && (before.ends_with(['/', '.']) || after.starts_with('/'));
        !is_in_path && !before.ends_with(joins) && !after.strip_prefix('.').unwrap_or(after).starts_with(joins)
    })
}

/// Whether `files` have a copy of one of the artifact's files, or half of the passages of one or of all.
pub fn holds_artifact(files: &Tree, artifact: &Tree) -> bool {
    // In a folder, a file of a few words is no one's work.
    let matters = |is_long: bool| is_long || artifact.len() == 1;
    let is_copied = |ours: &File| matters(ours.bytes.len() > 100) && files.values().any(|one| one.bytes == ours.bytes);
    let (given, texts) = (words_in(files), words_in(artifact));
    let passages = Passages::of(&given, PASSAGE);
    let (mut shared, mut all) = (0, 0);
    for text in &texts {
        let (found, runs) = (passages.shared(text).count(), text.runs(PASSAGE).count());
        let is_held = if runs == 0 { given.iter().any(|one| one.holds(text)) } else { 2 * found >= runs };
        if is_held && matters(text.count() >= FILE_PASSAGE) {
            return true;
        }
        (shared, all) = (shared + found, all + runs);
    }
    all > 0 && 2 * shared >= all || artifact.values().any(is_copied)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_artifact_is_found_in_any_encoding_and_as_one_file_of_many() {
        let text = "Le café ferme à dix heures et les bateaux rentrent au port avant que la nuit ne tombe.";
        let tree = |files: &[&[u8]]| {
            (0..).zip(files).map(|(name, bytes): (u8, _)| (name.to_string(), File::plain(*bytes))).collect()
        };
        let latin_1: Vec<_> = text.chars().map(|one| one as u8).collect();
        let utf_16: Vec<_> = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let other = (0..200).map(|number| format!("w{number} ")).collect::<String>();
        let given = tree(&[text.as_bytes(), b"1.0"]);
        for artifact in [
            tree(&[&latin_1]),
            tree(&[&utf_16]),
            tree(&[&utf_16[2..]]),
            tree(&[other.as_bytes(), text.as_bytes()]),
            tree(&[b"1.0\n"]),
        ] {
            assert!(holds_artifact(&given, &artifact));
        }
        assert!(!holds_artifact(&given, &tree(&[other.as_bytes(), b"1.0"])));
    }

    #[test]
    fn the_ordinary_words_for_a_job_do_not_name_its_skill() {
        for (name, prompt, is_named) in [
            ("release-notes", "Write the release notes to release-notes.md, in docs/release-notes/.", false),
            ("release-notes", "Use `release-notes`.", true),
            ("release-notes", "Use your Release Notes skill", true),
            ("release-notes", "Read .agents/skills/x/SKILL.md", true),
            ("release-notes", "Run ./scripts/make.py.", true),
            ("pdf", "Merge the PDF files in ./pdf as application/pdf, and mend </pdf>.", false),
            ("pdf", "/pdf merge these", true),
            ("pdf", "Merge them with $pdf.", true),
        ] {
            let mut skill = Skill::from_prose(name, "Helps.", "Work.");
            skill.files.insert("scripts/make.py".into(), File::plain("pass"));
            let found = Screen::new(&skill).named_in(prompt, &Drafted::default());
            assert_eq!(found.is_some(), is_named, "{prompt}: {found:?}");
        }
    }
}
