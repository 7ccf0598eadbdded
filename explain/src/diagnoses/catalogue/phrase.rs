//! Words to look for in a log, with blanks: `Too many connections from {client}`.

use memchr::memmem::Finder;
use rustc_hash::FxHashMap;
use serde::Deserialize;

/// The name of each blank, and what stood there.
pub(super) type Blanks<'t> = Vec<(&'static str, &'t [u8])>;

#[derive(Deserialize)]
#[serde(from = "String")]
pub(super) struct Phrase {
    start: Finder<'static>,
    /// The name of each blank, and the words after it.
    rest: Vec<(String, String)>,
}

impl From<String> for Phrase {
    fn from(text: String) -> Self {
        let mut pieces = text.split('{');
        let start = Finder::new(pieces.next().unwrap_or_default()).into_owned();
        let rest = pieces.filter_map(|piece| piece.split_once('}'));
        let rest = rest.map(|(name, words)| (name.into(), words.into()));
        Self {
            start,
            rest: rest.collect(),
        }
    }
}

impl Phrase {
    /// Whether `text` starts with it. A blank is one word.
    pub(super) fn starts<'t>(&'static self, text: &'t [u8], blanks: &mut Blanks<'t>) -> bool {
        let mut read = || {
            let mut text = text.strip_prefix(self.start.needle())?;
            for (name, words) in &self.rest {
                let end = text.iter().position(|byte| b" ,\n".contains(byte));
                let (word, rest) = text.split_at(end.unwrap_or(text.len()));
                blanks.push((name, word));
                text = rest.strip_prefix(words.as_bytes())?;
            }
            Some(())
        };
        read().is_some()
    }

    pub(super) fn is_in<'t>(&'static self, text: &'t [u8], blanks: &mut Blanks<'t>) -> bool {
        (self.start.find_iter(text)).any(|at| self.starts(&text[at..], blanks))
    }
}

/// Finds which of many phrases may begin at a place, by their first four bytes.
pub(super) struct Index<T> {
    is_first_byte: [bool; 256],
    by_start: FxHashMap<[u8; 4], Vec<T>>,
}

impl<T: Copy> Index<T> {
    pub(super) fn new(phrases: impl Iterator<Item = (&'static Phrase, T)>) -> Self {
        let mut index = Self {
            is_first_byte: [false; 256],
            by_start: FxHashMap::default(),
        };
        for (phrase, value) in phrases {
            let start = phrase.start.needle().first_chunk::<4>();
            let start = *start.expect("a phrase has four bytes before its first blank");
            index.is_first_byte[usize::from(start[0])] = true;
            index.by_start.entry(start).or_default().push(value);
        }
        index
    }

    pub(super) fn at_start(&self, text: &[u8]) -> &[T] {
        let found = text
            .first_chunk()
            .and_then(|start| self.by_start.get(start));
        found.map_or(&[], Vec::as_slice)
    }

    /// Calls `each` for the start of every word, with the text from there on.
    pub(super) fn scan<'t>(&self, text: &'t [u8], mut each: impl FnMut(T, &'t [u8])) {
        let mut is_in_word = false;
        for (at, byte) in text.iter().enumerate() {
            if !is_in_word & self.is_first_byte[usize::from(*byte)] {
                let rest = &text[at..];
                self.at_start(rest)
                    .iter()
                    .for_each(|value| each(*value, rest));
            }
            // Letters have this bit, and the marks between words do not.
            is_in_word = byte & 0x40 != 0;
        }
    }
}
