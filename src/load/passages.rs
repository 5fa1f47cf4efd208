//! Finds copies of texts in a skill's files, whatever their white space.

use std::collections::BTreeMap;

use memchr::memmem;

use crate::experiment::cases::Case;
use crate::util::encoding::decode_lossy;
use crate::util::text::line_after;
use crate::util::tree::Tree;

/// A shorter criterion or request turns up by chance. This counts characters other than white space.
const SHORTEST_CRITERION: usize = 32;
/// So does a shorter one in a file that has its case's request too.
const SHORTEST_BESIDE_REQUEST: usize = 12;
/// A larger file is data or a program, and would make every plan slow.
const LARGEST_PAGE_BYTES: usize = 1 << 20;

/// A file's text without its white space and backslashes.
pub struct Squeezed {
    text: String,
    squeezed: String,
}

impl Squeezed {
    pub fn of(bytes: &[u8]) -> Self {
        let text = decode_lossy(bytes);
        Self { squeezed: squeeze(&text), text }
    }

    /// The line on which a squeezed `passage` starts, if it is there.
    pub fn line_of(&self, passage: &str) -> Option<usize> {
        let start = memmem::find(self.squeezed.as_bytes(), passage.as_bytes())?;
        let mut survivors = self.text.char_indices().filter(|(_, character)| survives_squeezing(*character));
        let offset = survivors.nth(self.squeezed[..start].chars().count()).map_or(0, |(offset, _)| offset);
        Some(line_after(&self.text[..offset]))
    }
}

/// The text without its white space and backslashes.
pub fn squeeze(text: &str) -> String {
    text.chars().filter(|character| survives_squeezing(*character)).collect()
}

/// Backslashes go too, so that an answer is also found inside a string.
fn survives_squeezing(character: char) -> bool {
    !character.is_whitespace() && character != '\\'
}

/// Where one of a skill's files holds cases' criteria.
pub struct CopiedCriteria {
    /// The line of the first copy.
    pub line: usize,
    pub case_ids: Vec<String>,
}

/// The `files` that hold criteria of the `cases`, by their paths.
pub fn copied_criteria(files: &Tree, cases: &[Case]) -> BTreeMap<String, CopiedCriteria> {
    let mut copies = BTreeMap::new();
    let texts: Vec<_> = cases.iter().filter_map(CaseTexts::of).collect();
    if texts.is_empty() {
        return copies;
    }
    for (path, file) in
        files.iter().filter(|(_, file)| file.bytes.len() <= LARGEST_PAGE_BYTES && !file.bytes.contains(&0))
    {
        let page = Squeezed::of(&file.bytes);
        for case in &texts {
            if let Some(line) = case.line_in(&page) {
                let copy = copies.entry(path.clone()).or_insert(CopiedCriteria { line, case_ids: Vec::new() });
                copy.case_ids.push(case.id.to_owned());
            }
        }
    }
    copies
}

/// A case's request and criteria, squeezed.
struct CaseTexts<'a> {
    id: &'a str,
    request: String,
    criteria: Vec<String>,
}

impl<'a> CaseTexts<'a> {
    fn of(case: &'a Case) -> Option<Self> {
        let criteria = case.criteria()?;
        let questions = criteria.rubric.iter().map(|rubric| &rubric.question);
        let texts = criteria.assertion_texts().chain(&criteria.expected_output).chain(questions);
        // The list of a case's files is added after a blank line.
        let request = case.prompt.as_deref().unwrap_or_default().split("\n\n").next().unwrap_or_default();
        Some(Self { id: &case.id, request: squeeze(request), criteria: texts.map(|text| squeeze(text)).collect() })
    }

    fn line_in(&self, page: &Squeezed) -> Option<usize> {
        let has_request =
            self.request.chars().count() >= SHORTEST_BESIDE_REQUEST && page.line_of(&self.request).is_some();
        let shortest = if has_request { SHORTEST_BESIDE_REQUEST } else { SHORTEST_CRITERION };
        self.criteria.iter().filter(|text| text.chars().count() >= shortest).find_map(|text| page.line_of(text))
    }
}
