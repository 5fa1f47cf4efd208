//! The leaks that a program can find in a drafted case. Paraphrases are left to the review.

use super::case::DraftedCase;
use super::passages::{Passages, Words};
use crate::experiment::names::SKILL_FILE;
use crate::experiment::skills::Skill;
use crate::grading::kinds::criteria::Criteria;
use crate::util::encoding::decode_lossy;
use crate::util::tree::{File, Tree};

/// So many words in a row are not shared by chance.
const PASSAGE_WORDS: usize = 8;
/// Code and data have more boilerplate.
const FILE_PASSAGE_WORDS: usize = 16;
const SHORTEST_CRITERION_WORDS: usize = 4;

/// Finds where a drafted case gives away the skill or its own answer.
pub struct LeakDetector<'a> {
    skill: &'a Skill,
    /// The skill's passages that a prompt must not repeat.
    prompt_passages: Passages,
    /// The longer ones that a case's file must not repeat.
    file_passages: Passages,
}

impl<'a> LeakDetector<'a> {
    pub fn new(skill: &'a Skill) -> Self {
        let texts = words_of_text_files(&skill.files);
        Self {
            skill,
            prompt_passages: Passages::of(&texts, PASSAGE_WORDS),
            file_passages: Passages::of(&texts, FILE_PASSAGE_WORDS),
        }
    }

    /// `artifact` is empty if the case has none.
    pub fn first_leak(&self, case: &DraftedCase, artifact: &Tree) -> Option<String> {
        let criteria = &case.criteria;
        let answers = criteria.expected_output.iter().chain(criteria.assertion_texts());
        if let Some(leak) = self.leak_in(&case.prompt, case, &self.prompt_passages, answers) {
            return Some(format!("the prompt {leak}"));
        }
        for (path, content) in &case.files {
            // A fact in an input file may well be what an assertion asks for, so assertions are not looked for.
            if let Some(leak) = self.leak_in(content, case, &self.file_passages, &criteria.expected_output) {
                return Some(format!("its file {path} {leak}"));
            }
        }

        // The arm without the skill would fail such a criterion whatever it did.
        if let Some(name) = texts_of(criteria).into_iter().find_map(|text| self.skill_named_in(text, case)) {
            return Some(format!("a criterion names the skill: {name:?}"));
        }

        if let Some(path) = artifact.keys().find(|path| case.prompt.contains(*path)) {
            return Some(format!("the prompt points to {path}, which agents do not get"));
        }
        let mut prompt_and_files = case.tree();
        prompt_and_files.insert(String::new(), File::plain(case.prompt.as_str()));
        if holds_artifact(&prompt_and_files, artifact) {
            return Some("its prompt and files hold the artifact, or most of it".into());
        }
        None
    }

    /// How a text that agents get names the skill, repeats one of its `passages` or holds one of the `answers`.
    fn leak_in<'c>(
        &self,
        text: &str,
        case: &DraftedCase,
        passages: &Passages,
        answers: impl IntoIterator<Item = &'c String>,
    ) -> Option<String> {
        if let Some(name) = self.skill_named_in(text, case) {
            return Some(format!("names the skill: {name:?}"));
        }
        let words = Words::of(text);
        if let Some(run) = passages.shared_with(&words).next() {
            return Some(format!("repeats the skill: {:?}", run.join(" ")));
        }
        for answer in answers {
            let answer_words = Words::of(answer);
            if answer_words.count() >= SHORTEST_CRITERION_WORDS && words.contains(&answer_words) {
                return Some(format!("gives away {answer:?}"));
            }
        }
        None
    }

    /// The words in `text` that point to the skill. A name such as `pdf` is also the ordinary word for the job, so it
    /// does not count alone.
    fn skill_named_in(&self, text: &str, case: &DraftedCase) -> Option<String> {
        let name = self.skill.name.to_lowercase();
        let words = Words::of(text);
        for phrase in [format!("{name} skill"), format!("skill {name}")] {
            if words.contains(&Words::of(&phrase)) {
                return Some(phrase);
            }
        }

        let mut marks = vec![format!("/{name}"), format!("${name}")];
        if name.contains(['-', '_']) {
            marks.push(name);
        }
        for path in self.skill.files.keys() {
            let is_distinctive = path.contains('/') || path == SKILL_FILE;
            if is_distinctive && !case.files.contains_key(path) {
                marks.push(path.to_lowercase());
            }
        }
        // The drafting agents see SKILL.md under this path.
        marks.push(format!("skill/{}.txt", SKILL_FILE.to_lowercase()));
        let text = text.to_lowercase();
        marks.into_iter().find(|mark| stands_alone(mark, &text))
    }
}

/// Every text that a judge would be given.
fn texts_of(criteria: &Criteria) -> Vec<&String> {
    let mut texts: Vec<_> = criteria.expected_output.iter().chain(criteria.assertion_texts()).collect();
    for rubric in &criteria.rubric {
        texts.extend(rubric.levels.values());
        texts.push(&rubric.question);
        texts.push(&rubric.name);
    }
    texts
}

/// Whether `text` has `mark` other than as part of a longer name, such as `release-notes.md`. A file is
/// named whatever folder it is in.
fn stands_alone(mark: &str, text: &str) -> bool {
    let continues_name = |character: char| character.is_ascii_alphanumeric() || "-_<".contains(character);
    let is_file = mark.contains('.');
    for (start, _) in text.match_indices(mark) {
        let before = &text[..start];
        let after = &text[start + mark.len()..];
        let is_in_path = !is_file && (before.ends_with(['/', '.']) || after.starts_with('/'));
        let is_in_name =
            before.ends_with(continues_name) || after.strip_prefix('.').unwrap_or(after).starts_with(continues_name);
        if !is_in_path && !is_in_name {
            return true;
        }
    }
    false
}

/// Whether `files` have a copy of one of the artifact's files, or half of the passages of one or of all.
pub fn holds_artifact(files: &Tree, artifact: &Tree) -> bool {
    // In a folder, a file of a few words is no one's work.
    let short_files_count = artifact.len() == 1;
    for original in artifact.values() {
        let counts = short_files_count || original.bytes.len() > 100;
        if counts && files.values().any(|file| file.bytes == original.bytes) {
            return true;
        }
    }

    let texts = words_of_text_files(files);
    let passages = Passages::of(&texts, PASSAGE_WORDS);
    let mut total_runs = 0;
    let mut total_shared = 0;
    for original in &words_of_text_files(artifact) {
        let runs = original.runs(PASSAGE_WORDS).count();
        let shared = passages.shared_with(original).count();
        let is_held = if runs == 0 { texts.iter().any(|text| text.contains(original)) } else { 2 * shared >= runs };
        let counts = short_files_count || original.count() >= FILE_PASSAGE_WORDS;
        if counts && is_held {
            return true;
        }
        total_runs += runs;
        total_shared += shared;
    }
    total_runs > 0 && 2 * total_shared >= total_runs
}

fn words_of_text_files(files: &Tree) -> Vec<Words> {
    let texts = files.values().map(|file| decode_lossy(&file.bytes)).filter(|text| is_text(text));
    // UTF-16 with no byte-order mark has a zero byte beside each letter.
    texts.map(|text| Words::of(&text.replace('\0', ""))).collect()
}

/// Compressed data is about a tenth control characters. One or two of them must not hide a text.
fn is_text(decoded: &str) -> bool {
    let controls = decoded.bytes().filter(|byte| matches!(byte, 1..=8 | 14..=26)).count();
    controls <= 2 + decoded.len() / 100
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
        let latin_1: Vec<_> = text.chars().map(|character| character as u8).collect();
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
            let found = LeakDetector::new(&skill).skill_named_in(prompt, &DraftedCase::default());
            assert_eq!(found.is_some(), is_named, "{prompt}: {found:?}");
        }
    }
}
