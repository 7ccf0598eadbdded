//! What one entry of a log means, with its stack trace.

use std::sync::LazyLock;

use itertools::Itertools;

use super::phrase::{Blanks, Index, Phrase};
use super::{CATALOGUE, CatalogueEntry, KINDS};
use crate::diagnoses::Kind;

/// The server's own words come first. What follows may be a client's data.
const MAX_MESSAGE_BYTES: usize = 512;
const MAX_QUOTED_CHARS: usize = 240;
/// So many words of a message tell it from others.
const TELLING_WORDS: usize = 8;

/// The places of a cause and of one of its signs.
type Sign = (usize, usize);

static SIGNS: LazyLock<Index<Sign>> = LazyLock::new(|| {
    let causes = CATALOGUE.cause.iter().enumerate();
    Index::new(causes.flat_map(|(place, cause)| {
        let signs = cause.signs.iter().enumerate();
        signs.map(move |(nth, sign)| (&sign[0], (place, nth)))
    }))
});

static ROUTINE: LazyLock<Index<&Phrase>> = LazyLock::new(|| {
    Index::new(
        CATALOGUE
            .routine
            .exceptions
            .iter()
            .map(|phrase| (phrase, phrase)),
    )
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Info,
    Warning,
    Error,
}

/// An entry of a log.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    severity: Severity,
    message: &'a [u8],
    thrown: &'a [u8],
    frames: &'a [u8],
}

/// What is wrong in a [`Record`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trouble(pub(crate) Match);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Match {
    Known(Kind, Sign),
    Unexplained,
    /// An error that any restart leaves.
    Routine,
}

/// What became of the server, mildest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ending {
    #[default]
    Unknown,
    Stopped,
    Exited,
}

impl Trouble {
    pub fn of(record: &Record) -> Option<Self> {
        let mut best: Option<Sign> = None;
        let mut weigh = |sign: Sign, from| {
            if best.is_none_or(|best| sign < best) && record.fits(sign, from).is_some() {
                best = Some(sign);
            }
        };
        match record.severity {
            // These quote clients' paths, so only their start counts.
            Severity::Info => (SIGNS.at_start(record.message).iter())
                .for_each(|sign| weigh(*sign, record.message)),
            Severity::Warning | Severity::Error => SIGNS.scan(record.message, &mut weigh),
        }
        SIGNS.scan(record.thrown, &mut weigh);
        match best {
            Some(sign) => Some(Self(Match::Known(KINDS[sign.0], sign))),
            None => record.unmatched().map(Self),
        }
    }
}

impl<'a> Record<'a> {
    pub fn new(severity: Severity, message: &'a [u8]) -> Self {
        Self {
            severity,
            message: &message[..message.len().min(MAX_MESSAGE_BYTES)],
            thrown: &[],
            frames: &[],
        }
    }

    /// The exception and its causes, and ZooKeeper's own frames. Each is on a line of its own.
    pub(crate) fn with_trace(self, thrown: &'a [u8], frames: &'a [u8]) -> Self {
        Self {
            thrown,
            frames,
            ..self
        }
    }

    fn has(&self, phrase: &'static Phrase, blanks: &mut Blanks<'a>) -> bool {
        [self.message, self.thrown, self.frames]
            .iter()
            .any(|text| phrase.is_in(text, blanks))
    }

    /// `from` is where the sign's first phrase may begin.
    fn fits(&self, (place, nth): Sign, from: &'a [u8]) -> Option<Blanks<'a>> {
        let CatalogueEntry { signs, numbers, .. } = &CATALOGUE.cause[place];
        let (first, others) = signs[nth].split_first()?;
        let mut blanks = Blanks::new();
        let is_listed = |number| {
            numbers
                .iter()
                .any(|ends| ends[0] <= number && ends.last() >= Some(&number))
        };
        let fits = first.starts(from, &mut blanks)
            && others.iter().all(|phrase| self.has(phrase, &mut blanks))
            && (numbers.is_empty() || number(&blanks).is_some_and(is_listed));
        fits.then_some(blanks)
    }

    fn unmatched(&self) -> Option<Match> {
        let is_error = self.severity == Severity::Error;
        if !is_error && self.thrown.is_empty() {
            return None;
        }
        let mut is_routine = self.thrown.is_empty();
        ROUTINE.scan(self.root(), |phrase, from| {
            is_routine |= phrase.starts(from, &mut Blanks::new())
        });
        match is_routine {
            true if !is_error => None,
            true if self.starts_with(&CATALOGUE.routine.errors) => Some(Match::Routine),
            _ => Some(Match::Unexplained),
        }
    }

    fn starts_with(&self, starts: &[String]) -> bool {
        (starts.iter()).any(|start| self.message.starts_with(start.as_bytes()))
    }

    /// The last cause of its exception.
    pub(crate) fn root(&self) -> &'a [u8] {
        &self.thrown[memchr::memrchr(b'\n', self.thrown).map_or(0, |at| at + 1)..]
    }

    pub(crate) fn is_an_echo(&self) -> bool {
        self.starts_with(&CATALOGUE.routine.echoes)
    }

    pub(crate) fn ending(&self) -> Ending {
        if self.severity != Severity::Error {
            return Ending::Unknown;
        }
        let message = String::from_utf8_lossy(self.message);
        let has = |words: &[String]| words.iter().any(|words| message.contains(words));
        match &CATALOGUE.routine {
            routine if has(&routine.exits) => Ending::Exited,
            routine if has(&routine.stops) => Ending::Stopped,
            _ => Ending::Unknown,
        }
    }

    /// The same for all entries of one exception and root cause, or of one message.
    pub(crate) fn group(&self) -> String {
        let class = self.thrown.split(|byte| b":\n".contains(byte)).next();
        let text = legible(if self.thrown.is_empty() {
            self.message
        } else {
            self.root()
        });
        let is_constant =
            |word: &&str| !word.contains(|letter: char| letter.is_numeric() || letter == '/');
        let words = text
            .split(' ')
            .take(TELLING_WORDS)
            .filter(is_constant)
            .join(" ");
        format!("{} {words}", legible(class.unwrap_or_default()))
    }

    /// `who` is the subject of the sentence.
    pub(crate) fn finding(&self, found: Match, who: &str) -> String {
        let Match::Known(_, (place, nth)) = found else {
            let first = self.thrown.split(|byte| *byte == b'\n').next();
            let (first, root) = (legible(first.unwrap_or_default()), legible(self.root()));
            return match first.as_str() {
                "" => format!("{who} logged \"{}\".", legible(self.message)),
                _ if first == root => format!("{who} met \"{root}\"."),
                _ => format!("{who} met \"{first}\", whose root cause is \"{root}\"."),
            };
        };
        let cause = &CATALOGUE.cause[place];
        let mut blanks = Blanks::new();
        for phrase in &cause.signs[nth] {
            self.has(phrase, &mut blanks);
        }
        let detail = (cause.details.iter()).find(|(phrase, _)| self.has(phrase, &mut blanks));
        let sentences = [&cause.finding]
            .into_iter()
            .chain(detail.map(|(_, sentence)| sentence));
        let text = sentences.into_iter().join(" ").replace("{Node}", who);
        let text = text.replace("{bytes}", &number(&blanks).map(as_text).unwrap_or_default());
        blanks.iter().rev().fold(text, |text, (name, word)| {
            // Java prints an address as `name/192.0.2.1`, mostly without the name.
            text.replace(
                &format!("{{{name}}}"),
                legible(word).trim_matches(['/', ':']),
            )
        })
    }
}

fn number(blanks: &Blanks) -> Option<i64> {
    let (_, word) = blanks.iter().rfind(|(name, _)| *name == "number")?;
    str::from_utf8(word).ok()?.parse().ok()
}

/// The bytes on the wire that were read as this number.
fn as_text(number: i64) -> String {
    match i32::try_from(number) {
        Ok(short) => short.to_be_bytes().escape_ascii().to_string(),
        Err(_) => number.to_be_bytes().escape_ascii().to_string(),
    }
}

fn legible(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text.trim_ascii());
    let letters = text.chars().filter(|letter| !letter.is_control());
    letters.take(MAX_QUOTED_CHARS).collect()
}
