//! normalize, in one pass: each record is rewritten as it is read, and only ids are sorted.

use std::io::Write;

use super::Error;
use super::decode::decode;
use super::ids::{Ids, Ties};
use super::memory::with_room;
use super::reader::{Kind, Reader, Text};
use super::writer::{close, push_text, write_array};

/// Runs normalize on `input`.
pub fn normalize(input: &[u8], sink: &mut dyn Write) -> Result<(), Error> {
    let text = decode(input)?;
    let mut records = with_room(text.len());
    let mut bounds = vec![0];
    let mut ids = Ids::new();
    let mut record = Object::default();
    let bad_record = Reader::records(&text, |reader, index| {
        record.read(reader)?;
        let [id, _, status] = &mut record.first;
        if let Some(Value::Number(number)) = *id {
            *id = Some(Value::String(Text::Borrowed(number)));
        }
        match id {
            None => ids.push(""),
            Some(Value::String(id)) => ids.push(id),
            _ => return Ok(Some(Error::in_record("bad-id", index, "has an id that is neither string nor number"))),
        }
        if let Some(Value::String(label)) = status {
            map_label(label);
        }
        record.drain_into(&mut records);
        bounds.push(records.len() as u32);
        Ok(None)
    })?;
    bad_record.map_or(Ok(()), Err)?;
    let record = |index: u32| &records[bounds[index as usize] as usize..bounds[index as usize + 1] as usize];
    Ok(write_array(sink, &ids.order(Ties::InputOrder), record, Vec::extend_from_slice)?)
}

fn map_label(label: &mut Text) {
    // No character outside ASCII lowercases to letters of these labels alone.
    let is = |known: &str| known.eq_ignore_ascii_case(label);
    *label = if is("todo") || is("to do") || is("pending") {
        "todo".into()
    } else if is("doing") || is("in progress") || is("wip") {
        "doing".into()
    } else if is("done") || is("complete") || is("completed") {
        "done".into()
    } else if label.is_ascii() {
        label.to_ascii_lowercase().into()
    } else {
        label.chars().flat_map(char::to_lowercase).collect()
    };
}

/// A value that waits for its turn to be written. Most point into the input.
enum Value<'a> {
    String(Text<'a>),
    Number(&'a str),
    Literal(&'a str),
    /// An array or object, already rewritten.
    Nested(Vec<u8>),
}

impl<'a> Value<'a> {
    #[inline(always)]
    fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        Ok(match reader.kind() {
            Kind::String => Self::String(reader.trimmed_string()?),
            Kind::Number => Self::Number(reader.scalar()?),
            Kind::Null | Kind::Other => Self::Literal(reader.scalar()?),
            Kind::Array | Kind::Object => {
                let mut out = Vec::with_capacity(64);
                rewrite(reader, &mut out)?;
                Self::Nested(out)
            }
        })
    }

    #[inline(always)]
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::String(text) => push_text(out, text),
            Self::Number(text) | Self::Literal(text) => out.extend_from_slice(text.as_bytes()),
            Self::Nested(bytes) => out.extend_from_slice(bytes),
        }
        out.push(b',');
    }
}

/// Rewrites the array or object that comes next.
#[inline(never)]
fn rewrite(reader: &mut Reader, out: &mut Vec<u8>) -> Result<(), Error> {
    if reader.kind() == Kind::Object {
        let mut object = Object::default();
        return object.read(reader).map(|()| object.drain_into(out));
    }
    out.push(b'[');
    reader.array(|reader| match reader.kind() {
        Kind::Array | Kind::Object => rewrite(reader, out).map(|()| out.push(b',')),
        _ => Value::read(reader).map(|value| value.write(out)),
    })?;
    close(out, b']');
    Ok(())
}

#[derive(Default)]
struct Object<'a> {
    /// `id`, `title` and `status`.
    first: [Option<Value<'a>>; 3],
    rest: Vec<(Text<'a>, Value<'a>)>,
}

impl<'a> Object<'a> {
    fn read(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        reader.object(|reader, key| {
            let value = Value::read(reader)?;
            match &*key {
                "id" => self.first[0] = Some(value),
                "title" => self.first[1] = Some(value),
                "status" => self.first[2] = Some(value),
                _ => self.rest.push((key, value)),
            }
            Ok(())
        })
    }

    /// Writes the object and leaves it empty, to be used again.
    fn drain_into(&mut self, out: &mut Vec<u8>) {
        #[inline(always)]
        fn first(out: &mut Vec<u8>, key: &[u8], slot: &mut Option<Value>) {
            if let Some(value) = slot.take() {
                out.extend_from_slice(key);
                value.write(out);
            }
        }
        out.push(b'{');
        first(out, b"\"id\":", &mut self.first[0]);
        first(out, b"\"title\":", &mut self.first[1]);
        first(out, b"\"status\":", &mut self.first[2]);
        // The sort is stable, so the last of each key is the one that came last.
        self.rest.sort_by(|a, b| a.0.cmp(&b.0));
        for (key, value) in self.rest.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::last) {
            push_text(out, key);
            out.push(b':');
            value.write(out);
        }
        self.rest.clear();
        close(out, b'}');
    }
}
