//! Reads events from EDN as Clojure prints it.
//!
//! `clojure-reader` builds a tree of every map, which takes several times as long as the whole
//! check. It also has no limit on nesting, and refuses `##Inf` and `\u` escapes.

use std::borrow::Cow;

use super::{BadLine, Event, Value, count_lines};

const MAX_DEPTH: usize = 128;

pub(super) struct Reader<'t> {
    text: &'t str,
    at: usize,
    line: u32,
    depth: usize,
}

impl<'t> Reader<'t> {
    pub(super) fn new(text: &'t str, line: u32) -> Self {
        Self {
            text,
            at: 0,
            line,
            depth: 0,
        }
    }

    pub(super) fn line(&self) -> u32 {
        self.line
    }

    pub(super) fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    pub(super) fn advance(&mut self, bytes: usize) {
        self.line += count_lines(&self.text.as_bytes()[self.at..][..bytes]);
        self.at += bytes;
    }

    pub(super) fn error(&self, cause: impl Into<String>) -> BadLine {
        BadLine::new(self.line, cause)
    }

    /// The next byte that is not a space, a comma or in a comment.
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b',' | b'\t' | b'\r' => self.at += 1,
                b'\n' => self.advance(1),
                b';' => self.at += self.rest().find('\n').unwrap_or(self.rest().len()),
                byte => return Some(byte),
            }
        }
    }

    /// Enters a vector or list, if one is next, and gives the bracket that will close it.
    pub(super) fn open_sequence(&mut self) -> Option<u8> {
        let closer = match self.peek()? {
            b'[' => b']',
            b'(' => b')',
            _ => return None,
        };
        self.at += 1;
        Some(closer)
    }

    /// Whether an item comes before `closer`, which is consumed, or else before the end.
    pub(super) fn has_item(&mut self, closer: Option<u8>) -> Result<bool, BadLine> {
        loop {
            match self.peek() {
                next if next == closer => {
                    self.at += usize::from(next.is_some());
                    return Ok(false);
                }
                None => return Err(self.cut_short()),
                Some(b'#') if self.rest().starts_with("#_") => {
                    self.at += 2;
                    self.value()?;
                }
                Some(_) => return Ok(true),
            }
        }
    }

    pub(super) fn event(&mut self) -> Result<Event<'t>, BadLine> {
        let mut event = Event {
            line: self.line,
            ..Event::default()
        };
        // A record, such as #jepsen.history.Op{...}.
        if self.peek() == Some(b'#') {
            self.token();
        }
        match self.peek() {
            Some(b'{') => self.at += 1,
            Some(_) => return Err(self.error("expected a map with :process, :type and :f")),
            None => return Err(self.cut_short()),
        }
        while self.has_item(Some(b'}'))? {
            match self.name()? {
                Some(":process") => event.process = Some(self.value()?),
                Some(":type") => event.kind = self.name()?.map(Cow::Borrowed),
                Some(":f") => event.f = self.name()?.map(Cow::Borrowed),
                Some(":value") => event.value = self.value()?,
                _ => drop(self.name()?),
            }
        }
        Ok(event)
    }

    /// The text of a keyword or string. Any other value is skipped.
    fn name(&mut self) -> Result<Option<&'t str>, BadLine> {
        match self.peek() {
            Some(b':') => Ok(Some(self.token())),
            Some(b'"') => self.string().map(Some),
            _ => self.value().map(|_| None),
        }
    }

    pub(super) fn value(&mut self) -> Result<Value, BadLine> {
        if self.depth == MAX_DEPTH {
            return Err(self.error(format!("values nest over {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        self.has_item(None)?;
        let value = match self.peek().ok_or_else(|| self.cut_short())? {
            b'[' => Value::List(self.items(b']')?.into()),
            b'(' => Value::List(self.items(b')')?.into()),
            b'{' => self.map()?,
            b'"' => Value::Text(self.string()?.into()),
            b'#' => self.dispatch()?,
            closer @ (b']' | b')' | b'}') => {
                return Err(self.error(format!("expected a value, not {}", closer as char)));
            }
            _ => atom(self.token()),
        };
        self.depth -= 1;
        Ok(value)
    }

    fn items(&mut self, closer: u8) -> Result<Vec<Value>, BadLine> {
        self.at += 1;
        // Most are pairs, which then need no second allocation.
        let mut items = Vec::with_capacity(2);
        while self.has_item(Some(closer))? {
            items.push(self.value()?);
        }
        Ok(items)
    }

    fn map(&mut self) -> Result<Value, BadLine> {
        self.at += 1;
        let mut pairs = Vec::new();
        while self.has_item(Some(b'}'))? {
            pairs.push(Value::pair(self.value()?, self.value()?));
        }
        Ok(Value::unordered(pairs))
    }

    /// What follows a `#`: a set, `##Inf` and its kin, or a tag, which is dropped.
    fn dispatch(&mut self) -> Result<Value, BadLine> {
        match self.token() {
            "#" if self.rest().starts_with('{') => self.items(b'}').map(Value::unordered),
            symbol if symbol.starts_with("##") || symbol.starts_with("#'") => Ok(atom(symbol)),
            _ => self.value(),
        }
    }

    /// Escapes stay as written: one printer wrote the file, so equal strings are spelled alike.
    fn string(&mut self) -> Result<&'t str, BadLine> {
        let rest = self.rest();
        let mut end = 1;
        loop {
            match rest.as_bytes().get(end) {
                Some(b'"') => break,
                Some(b'\\') => end += 2,
                Some(_) => end += 1,
                None => return Err(self.error("the file is cut short inside this string")),
            }
        }
        self.advance(end + 1);
        Ok(&rest[1..end])
    }

    fn token(&mut self) -> &'t str {
        let rest = self.rest();
        // The character literal \( does not end at its bracket.
        let first = rest.len().min(if rest.starts_with('\\') { 2 } else { 1 });
        let length = rest.as_bytes()[first..]
            .iter()
            .position(|&byte| ends_token(byte))
            .map_or(rest.len(), |more| first + more);
        self.at += length;
        &rest[..length]
    }

    fn cut_short(&self) -> BadLine {
        let blank_end = &self.text[self.text.trim_end().len()..];
        let line = self.line.saturating_sub(count_lines(blank_end.as_bytes()));
        BadLine::new(line, "the file is cut short: a bracket is never closed")
    }
}

fn ends_token(byte: u8) -> bool {
    byte.is_ascii_whitespace() || b",;\"()[]{}".contains(&byte)
}

fn atom(token: &str) -> Value {
    match token.strip_suffix('N').unwrap_or(token).parse() {
        Ok(number) => Value::Int(number),
        Err(_) if token == "nil" => Value::Nil,
        Err(_) => Value::Atom(token.into()),
    }
}
