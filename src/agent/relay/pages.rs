//! Cuts what a sub-agent is shown into pages that its own shell tool will not clip.

use crate::util::text::count;

/// Some coding agents keep only 10 KiB or 256 lines of a command's output. These leave room for the last line.
const PAGE_BYTES: usize = 8000;
const PAGE_LINES: usize = 200;

/// The pages of all of one trial's outputs. They are numbered through from 1, so that calls made at the same time
/// each have their own.
pub struct Pages {
    /// The program, as it is typed.
    command: String,
    pages: Vec<Page>,
    last_shown: usize,
}

struct Page {
    text: String,
    /// How many more pages its output has.
    following: usize,
    is_read: bool,
}

impl Pages {
    pub fn new(command: &str) -> Self {
        Self { command: command.to_owned(), pages: Vec::new(), last_shown: 0 }
    }

    /// Keeps an output, and shows its first page.
    pub fn add(&mut self, output: &str) -> String {
        let first = self.pages.len() + 1;
        let texts = cut(output);
        let mut following = texts.len();
        for text in texts {
            following -= 1;
            self.pages.push(Page { text: text.to_owned(), following, is_read: false });
        }
        self.show(first).unwrap_or_default()
    }

    /// The page, with a last line that says how to read on if its output has more.
    pub fn show(&mut self, number: usize) -> Option<String> {
        let page = self.pages.get_mut(number.checked_sub(1)?)?;
        page.is_read = true;
        self.last_shown = number;
        if page.following == 0 {
            return Some(page.text.clone());
        }
        let (line_end, place) = if page.text.ends_with('\n') { ("", "") } else { ("\n", ", in the same line") };
        Some(format!(
            "{}{line_end}[This output goes on{place}, for {}. To read on, run: {} more {}]",
            page.text,
            count(page.following, "more page"),
            self.command,
            number + 1
        ))
    }

    pub fn count(&self) -> usize {
        self.pages.len()
    }

    pub fn next_number(&self) -> usize {
        self.last_shown + 1
    }

    pub fn unread_bytes(&self) -> usize {
        self.pages.iter().filter(|page| !page.is_read).map(|page| page.text.len()).sum()
    }
}

/// A page ends with a line, unless one line is more than a page.
fn cut(output: &str) -> Vec<&str> {
    let mut pages = Vec::new();
    let mut rest = output;
    while !rest.is_empty() {
        let most = &rest[..rest.floor_char_boundary(PAGE_BYTES)];
        let mut line_ends = most.match_indices('\n').map(|(place, _)| place + 1);
        let length = match line_ends.clone().nth(PAGE_LINES - 1) {
            Some(end) => end,
            None if most.len() == rest.len() => rest.len(),
            None => line_ends.next_back().unwrap_or(most.len()),
        };
        let (page, after) = rest.split_at(length);
        pages.push(page);
        rest = after;
    }
    pages
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn pages_are_small_and_lose_nothing(lines in prop::collection::vec((0..3usize, 0..6000usize, 1..300usize), 0..6)) {
            let mut output = String::new();
            for (letter, length, line_ends) in lines {
                output += &["a", "é", "𝄞"][letter].repeat(length);
                output += &"\n".repeat(line_ends);
            }
            let pages = cut(&output);
            prop_assert!(pages.iter().all(|page| page.len() <= PAGE_BYTES && page.lines().count() <= PAGE_LINES));
            prop_assert_eq!(pages.concat(), output);
        }
    }
}
