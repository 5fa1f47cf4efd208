//! normalize, in one pass: each record is rewritten as it is read, and only ids are sorted.

use std::io::Write;

use super::Error;
use super::decode::decode;
use super::ids::{Ids, Ties};
use super::reader::{Kind, Reader, Text};
use super::writer::{push_string, push_text, write_array};

const LABELS: [(&str, &str); 9] = [
    ("todo", "\"todo\""),
    ("to do", "\"todo\""),
    ("pending", "\"todo\""),
    ("doing", "\"doing\""),
    ("in progress", "\"doing\""),
    ("wip", "\"doing\""),
    ("done", "\"done\""),
    ("complete", "\"done\""),
    ("completed", "\"done\""),
];

/// Runs normalize on `input`.
pub fn normalize(input: &[u8], sink: &mut dyn Write) -> Result<(), Error> {
    let text = decode(input)?;
    let mut rewriter = Rewriter { out: Vec::with_capacity(text.len()), members: Vec::new(), scratch: Vec::new() };
    let mut ids = Ids::new();
    let mut bounds = vec![0];
    let bad_record = Reader::records(&text, |reader, index| {
        let Some(id) = rewriter.record(reader)? else {
            return Ok(Some(Error::in_record("bad-id", index, "has an id that is neither string nor number")));
        };
        ids.push(&id);
        bounds.push(rewriter.out.len() as u32);
        Ok(None)
    })?;
    bad_record.map_or(Ok(()), Err)?;
    Ok(write_array(sink, &ids.order(Ties::InputOrder), |out, index| {
        let index = index as usize;
        out.extend_from_slice(&rewriter.out[bounds[index] as usize..bounds[index + 1] as usize]);
    })?)
}

/// A key, declared in the order in which keys are written.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Id,
    Title,
    Status,
    Other(Text<'a>),
}

/// A key, and where its `"key":value,` lies in the output.
struct Member<'a> {
    key: Key<'a>,
    start: u32,
    end: u32,
}

struct Rewriter<'a> {
    /// The rewritten records, in input order.
    out: Vec<u8>,
    /// The members of all open objects, innermost last.
    members: Vec<Member<'a>>,
    scratch: Vec<u8>,
}

impl<'a> Rewriter<'a> {
    /// Rewrites a record. Returns the id that it sorts by, or `None` if its id is bad.
    fn record(&mut self, reader: &mut Reader<'a>) -> Result<Option<Text<'a>>, Error> {
        let mut id = Some(Text::Borrowed(""));
        self.object(reader, |this, reader, key| {
            match key {
                Key::Id => {
                    id = reader.id()?;
                    id.iter().for_each(|id| push_text(&mut this.out, id));
                }
                Key::Status if reader.kind() == Kind::String => this.status(&reader.trimmed_string()?),
                _ => this.value(reader)?,
            }
            Ok(())
        })?;
        Ok(id)
    }

    fn status(&mut self, label: &str) {
        // No character outside ASCII lowercases to letters of these labels alone.
        if let Some((_, result)) = LABELS.iter().find(|(known, _)| known.eq_ignore_ascii_case(label)) {
            self.out.extend_from_slice(result.as_bytes());
        } else if label.is_ascii() {
            let start = self.out.len();
            push_string(&mut self.out, label.as_bytes());
            self.out[start..].make_ascii_lowercase();
        } else {
            let lowered: String = label.chars().flat_map(char::to_lowercase).collect();
            push_string(&mut self.out, lowered.as_bytes());
        }
    }

    fn value(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        match reader.kind() {
            Kind::String => push_text(&mut self.out, &reader.trimmed_string()?),
            Kind::Object => self.object(reader, |this, reader, _| this.value(reader))?,
            Kind::Array => {
                self.out.push(b'[');
                reader.array(|reader| self.value(reader).map(|()| self.out.push(b',')))?;
                self.close(b']');
            }
            _ => self.out.extend_from_slice(reader.scalar()?.as_bytes()),
        }
        Ok(())
    }

    #[inline(always)]
    fn object(
        &mut self,
        reader: &mut Reader<'a>,
        mut value: impl FnMut(&mut Self, &mut Reader<'a>, &Key) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.out.push(b'{');
        let first = self.members.len();
        reader.object(|reader, key| {
            let start = self.out.len() as u32;
            push_text(&mut self.out, &key);
            self.out.push(b':');
            let key = match &*key {
                "id" => Key::Id,
                "title" => Key::Title,
                "status" => Key::Status,
                _ => Key::Other(key),
            };
            value(self, reader, &key)?;
            self.out.push(b',');
            self.members.push(Member { key, start, end: self.out.len() as u32 });
            Ok(())
        })?;
        self.sort_members(first);
        self.close(b'}');
        Ok(())
    }

    /// Puts the members from `first` on in key order, keeping the last of each key, and forgets them.
    fn sort_members(&mut self, first: usize) {
        let members = &mut self.members[first..];
        if !members.is_sorted_by(|a, b| a.key < b.key) {
            let base = members[0].start as usize;
            self.scratch.clear();
            self.scratch.extend_from_slice(&self.out[base..]);
            self.out.truncate(base);
            members.sort_by(|a, b| a.key.cmp(&b.key));
            for last in members.chunk_by(|a, b| a.key == b.key).filter_map(<[_]>::last) {
                self.out.extend_from_slice(&self.scratch[last.start as usize - base..last.end as usize - base]);
            }
        }
        self.members.truncate(first);
    }

    /// Closes an array or object, dropping the comma after its last part.
    fn close(&mut self, bracket: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
    }
}
