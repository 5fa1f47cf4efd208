//! A pull parser for JSON that builds no tree and copies a string only when it has escapes.

use std::borrow::Cow;

use super::Error;

const MAX_DEPTH: u32 = 100;

/// Callers keep some bytes for each value that they read. After this many values the reader checks
/// the whole text once, so that input which will be refused cannot first fill the memory.
const VALUES_BEFORE_CHECK: usize = 5 << 20;

/// A decoded string. A borrowed one had no escapes, so it needs none when it is written.
pub type Text<'a> = Cow<'a, str>;

/// What the next value is, going by its first byte.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Array,
    Object,
    String,
    Number,
    Null,
    /// `true`, `false`, or a syntax error that reading it will report.
    Other,
}

pub struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: u32,
    values_until_check: usize,
}

impl<'a> Reader<'a> {
    /// Reads a whole document, calling `record` at each object of the top array.
    ///
    /// `record` reads the object and returns what is wrong with it, if anything. The first bad
    /// record is returned as the inner error: it counts only if the syntax of the rest is good.
    pub fn records(
        text: &'a str,
        mut record: impl FnMut(&mut Self, usize) -> Result<Option<Error>, Error>,
    ) -> Result<Option<Error>, Error> {
        let mut reader = Self { text, at: 0, depth: 0, values_until_check: VALUES_BEFORE_CHECK };
        if reader.kind() != Kind::Array {
            Self::check(text)?;
            return Err(Error::new("not-an-array", "the top level must be an array of records"));
        }
        let (mut index, mut bad) = (0, None);
        reader.array(|reader| {
            if bad.is_some() {
                return reader.skip();
            }
            bad = if reader.kind() == Kind::Object {
                record(reader, index)?
            } else {
                reader.skip()?;
                Some(Error::in_record("not-an-object", index, "is not an object"))
            };
            index += 1;
            Ok(())
        })?;
        reader.end()?;
        Ok(bad)
    }

    #[cold]
    fn check(text: &'a str) -> Result<(), Error> {
        let mut reader = Self { text, at: 0, depth: 0, values_until_check: usize::MAX };
        reader.skip()?;
        reader.end()
    }

    fn end(&mut self) -> Result<(), Error> {
        self.peek();
        if self.at == self.text.len() { Ok(()) } else { Err(self.expected("the end of the input")) }
    }

    #[inline(always)]
    pub fn kind(&mut self) -> Kind {
        match self.peek() {
            b'"' => Kind::String,
            b'[' => Kind::Array,
            b'{' => Kind::Object,
            b'-' | b'0'..=b'9' => Kind::Number,
            b'n' => Kind::Null,
            _ => Kind::Other,
        }
    }

    /// Checks the next value and passes over it.
    pub fn skip(&mut self) -> Result<(), Error> {
        match self.kind() {
            Kind::Array => self.array(Self::skip),
            Kind::Object => self.object(|reader, _| reader.skip()),
            Kind::String => self.string().map(drop),
            _ => self.scalar().map(drop),
        }
    }

    /// Reads the next value as an id: `None` if it is neither a string nor a number.
    #[inline(always)]
    pub fn id(&mut self) -> Result<Option<Text<'a>>, Error> {
        Ok(match self.kind() {
            Kind::String => Some(self.trimmed_string()?),
            Kind::Number => Some(Cow::Borrowed(self.scalar()?)),
            _ => self.skip().map(|()| None)?,
        })
    }

    /// Calls `element` at each element of the array that comes next.
    #[inline(always)]
    pub fn array(&mut self, mut element: impl FnMut(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        let mut more = self.open(b']')?;
        while more {
            element(self)?;
            more = self.separator(b']')?;
        }
        Ok(())
    }

    /// Calls `member` with each key of the object that comes next, at that key's value.
    #[inline(always)]
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, Text<'a>) -> Result<(), Error>) -> Result<(), Error> {
        let mut more = self.open(b'}')?;
        while more {
            if self.peek() != b'"' {
                return Err(self.expected("a key"));
            }
            let key = self.string()?;
            if self.peek() != b':' {
                return Err(self.expected("`:`"));
            }
            self.at += 1;
            member(self, key)?;
            more = self.separator(b'}')?;
        }
        Ok(())
    }

    /// Enters an array or object, and tells whether it holds anything.
    #[inline(always)]
    fn open(&mut self, closer: u8) -> Result<bool, Error> {
        if self.depth == MAX_DEPTH {
            return Err(self.error("too-deep", "more than 100 levels of nesting"));
        }
        self.at += 1;
        let empty = self.peek() == closer;
        if empty {
            self.at += 1;
        } else {
            self.depth += 1;
        }
        Ok(!empty)
    }

    /// Reads a comma or the closing bracket, and tells whether more follows.
    #[inline(always)]
    fn separator(&mut self, closer: u8) -> Result<bool, Error> {
        self.values_until_check = self.values_until_check.wrapping_sub(1);
        if self.values_until_check == 0 {
            Self::check(self.text)?;
        }
        let byte = self.peek();
        if byte == closer {
            self.depth -= 1;
        } else if byte != b',' {
            return Err(self.expected("a comma or a closing bracket"));
        }
        self.at += 1;
        Ok(byte == b',')
    }

    /// Reads a number, `true`, `false` or `null`, as it is spelt.
    pub fn scalar(&mut self) -> Result<&'a str, Error> {
        let start = self.at;
        let rest = &self.text.as_bytes()[start..];
        match rest {
            [b'-' | b'0'..=b'9', ..] => self.number()?,
            _ if rest.starts_with(b"true") || rest.starts_with(b"null") => self.at += 4,
            _ if rest.starts_with(b"false") => self.at += 5,
            _ => return Err(self.expected("a value")),
        }
        Ok(&self.text[start..self.at])
    }

    fn number(&mut self) -> Result<(), Error> {
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits()?;
        }
        if self.eat(b".") {
            self.digits()?;
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn digits(&mut self) -> Result<(), Error> {
        let start = self.at;
        while self.byte().is_ascii_digit() {
            self.at += 1;
        }
        if self.at == start { Err(self.expected("a digit")) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn trimmed_string(&mut self) -> Result<Text<'a>, Error> {
        Ok(match self.string()? {
            Cow::Borrowed(text) => Cow::Borrowed(trim(text)),
            Cow::Owned(text) => Cow::Owned(text.trim().to_owned()),
        })
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Text<'a>, Error> {
        self.at += 1;
        let plain = self.plain_run();
        if self.eat(b"\"") { Ok(Cow::Borrowed(plain)) } else { self.escaped_string(plain).map(Cow::Owned) }
    }

    /// Reads up to the next quote, backslash or control character, eight bytes at a time.
    #[inline(always)]
    fn plain_run(&mut self) -> &'a str {
        const ONES: u64 = u64::MAX / 255;
        // The high bit of the first byte that is under `limit` is the lowest bit set.
        let under = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let mut at = start;
        loop {
            let Some(&chunk) = bytes[at..].first_chunk::<8>() else {
                at += bytes[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count();
                break;
            };
            let word = u64::from_le_bytes(chunk);
            let stops = under(word ^ (ONES * 0x22), 1) | under(word ^ (ONES * 0x5C), 1) | under(word, 0x20);
            if stops != 0 {
                at += stops.trailing_zeros() as usize / 8;
                break;
            }
            at += 8;
        }
        self.at = at;
        &self.text[start..at]
    }

    #[inline(never)]
    fn escaped_string(&mut self, start: &str) -> Result<String, Error> {
        let mut text = String::with_capacity(start.len() + 32);
        text.push_str(start);
        while self.eat(b"\\") {
            text.push(self.escape()?);
            text.push_str(self.plain_run());
        }
        if self.eat(b"\"") { Ok(text) } else { Err(self.expected("a closing quote")) }
    }

    fn escape(&mut self) -> Result<char, Error> {
        let character = match self.byte() {
            byte @ (b'"' | b'\\' | b'/') => char::from(byte),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            _ => return self.unicode_escape(),
        };
        self.at += 1;
        Ok(character)
    }

    fn unicode_escape(&mut self) -> Result<char, Error> {
        let first = self.code_unit()?;
        let second = if matches!(first, 0xD800..0xDC00) && self.eat(b"\\") { self.code_unit()? } else { 0 };
        match char::decode_utf16([first, second]).next() {
            Some(Ok(character)) => Ok(character),
            _ => Err(self.error("invalid-json", "a lone surrogate")),
        }
    }

    fn code_unit(&mut self) -> Result<u16, Error> {
        if !self.eat(b"u") {
            return Err(self.expected("a valid escape"));
        }
        let mut unit = 0;
        for _ in 0..4 {
            let digit = char::from(self.byte()).to_digit(16).ok_or_else(|| self.expected("a hex digit"))?;
            unit = unit * 16 + digit as u16;
            self.at += 1;
        }
        Ok(unit)
    }

    /// The next byte, or 0 at the end, which no rule of JSON accepts either.
    #[inline(always)]
    fn byte(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    /// The next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> u8 {
        loop {
            let byte = self.byte();
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
                return byte;
            }
            self.at += 1;
        }
    }

    #[inline(always)]
    fn eat<const N: usize>(&mut self, any_of: &[u8; N]) -> bool {
        let byte = self.byte();
        let found = any_of.iter().fold(false, |found, &wanted| found | (wanted == byte));
        self.at += usize::from(found);
        found
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        self.error("invalid-json", &["expected ", what].concat())
    }

    #[cold]
    fn error(&self, code: &str, detail: &str) -> Error {
        Error::after(code, &self.text.as_bytes()[..self.at], detail)
    }
}

/// `str::trim`, whose White_Space is the contract's, with a short cut for visible ASCII at both ends.
#[inline(always)]
fn trim(text: &str) -> &str {
    let text = text.trim_ascii();
    let visible = |byte: Option<&u8>| matches!(byte, Some(b'!'..=b'~'));
    if visible(text.as_bytes().first()) && visible(text.as_bytes().last()) { text } else { text.trim() }
}
