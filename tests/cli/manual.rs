//! The manual's links lead somewhere, its commands are ones that the program takes, and the errors that it quotes exist.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::{Scratch, files_under, project};

fn pages() -> Vec<PathBuf> {
    let mut pages = files_under(&project("docs"));
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.push(project("README.md"));
    pages
}

fn links(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let target = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.to_string()),
        _ => None,
    };
    Parser::new_ext(&text, Options::ENABLE_TABLES).filter_map(target).collect()
}

/// The names that GitHub gives the page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let mut anchors = Vec::new();
    let mut heading = String::new();
    for event in Parser::new(&fs::read_to_string(page).unwrap()) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
                anchors.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in pages() {
        for link in links(&page).iter().filter(|link| !link.starts_with("https://")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            assert!(target.exists(), "{page:?} links to {link}");
            assert!(anchor.is_empty() || anchors(&target).contains(&anchor.to_owned()), "{page:?} links to {link}");
        }
    }
}

#[test]
fn the_readme_lists_every_page() {
    let listed: Vec<_> = links(&project("README.md")).iter().map(|link| project(link)).collect();
    for page in pages().iter().filter(|page| !page.ends_with("README.md")) {
        assert!(listed.contains(page), "{page:?}");
    }
}

#[test]
fn every_page_that_the_source_names_exists() {
    let mention = regex_lite::Regex::new(r"[` ](docs/[a-z/-]+\.md)").unwrap();
    for file in ["src", "templates", "benches"].iter().flat_map(|folder| files_under(&project(folder))) {
        let text = fs::read_to_string(&file).unwrap();
        for found in mention.captures_iter(&text) {
            assert!(project(&found[1]).exists(), "{file:?} names {}", &found[1]);
        }
    }
}

#[test]
fn every_command_that_is_shown_has_flags_that_exist() {
    let scratch = Scratch::new();
    let mut commands = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap().replace("\\\n", " ");
        for block in text.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0) {
            for line in block.lines().filter_map(|line| line.strip_prefix("skillgauge ")) {
                let words = shlex::split(line).expect(line);
                let help = scratch.run(&format!("{} --help", words[0])).exits(0).stdout;
                let known: Vec<_> = help.split_whitespace().collect();
                for flag in words.iter().filter(|word| word.starts_with("--")) {
                    let is_known = known.iter().any(|word| word.split('[').next() == Some(flag));
                    assert!(is_known, "{page:?} has {flag} in `{line}`");
                }
                commands += 1;
            }
        }
    }
    assert!(commands > 40);
}

#[test]
fn the_messages_that_troubleshooting_quotes_are_the_programs() {
    let source: String = files_under(&project("src")).iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let page = fs::read_to_string(project("docs/guides/troubleshooting.md")).unwrap();
    let quoted: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("### \"")?.strip_suffix('"')).collect();
    assert!(!quoted.is_empty());
    for message in quoted {
        assert!(source.contains(message), "{message}");
    }
}
