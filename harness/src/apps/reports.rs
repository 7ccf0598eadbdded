//! From a copy's reports to events.

use std::collections::BTreeMap;
use std::mem::replace;
use std::sync::{Arc, Mutex};

use zoobreak_faults::App;
use zoobreak_history::{AppEvent, AppId, Event, Micros, Recorder};

use super::lines::Report;

const PROGRESS_EVERY: Micros = 100_000;
/// Of one copy, so that a flood of lines cannot fill the history.
const MOST_HOLDS: usize = 100_000;
const MOST_VIOLATIONS: usize = 100;
/// A buffer holds at least a page, and is flushed in one go between two silences.
const BLOCK_BYTES: usize = 4000;
const BLOCK_LASTS: Micros = 20_000;
const SILENCE: Micros = 100_000;

/// What a copy has reported, in all its lives.
#[derive(Default)]
pub(crate) struct Heard {
    /// Each with its token.
    pub held: BTreeMap<String, Option<i64>>,
    /// In its present life.
    pub is_ready: bool,
    pub has_acquired: bool,
    /// When it last let go of a name, by a line or by its end.
    pub released_at: Option<Micros>,
    pub has_reported: bool,
    pub progress_at: Option<Micros>,
    holds: usize,
    violations: usize,
    is_unclear: bool,
}

impl Heard {
    /// `None` if it tells nothing new.
    fn add(&mut self, report: Report, after: Micros, now: Micros) -> Option<AppEvent> {
        self.has_reported = true;
        match report {
            Report::Ready => (!replace(&mut self.is_ready, true)).then_some(AppEvent::Ready),
            Report::Progress if self.progress_at.is_some_and(|at| now < at + PROGRESS_EVERY) => {
                None
            }
            Report::Progress => {
                self.progress_at = Some(now);
                Some(AppEvent::Progress)
            }
            Report::Acquired(name, token) if self.held.get(&name) == Some(&token) => None,
            Report::Acquired(..) if self.holds == MOST_HOLDS => {
                let why = format!("it acquired more than {MOST_HOLDS} times");
                self.add(Report::Unclear(why), after, now)
            }
            Report::Acquired(name, token) => {
                (self.has_acquired, self.holds) = (true, self.holds + 1);
                self.held.insert(name.clone(), token);
                Some(AppEvent::Acquired { name, token, after })
            }
            Report::Released(name) => {
                self.held.remove(&name)?;
                self.released_at = Some(now);
                Some(AppEvent::Released { name, after })
            }
            Report::Violation(text) => {
                self.violations += 1;
                (self.violations <= MOST_VIOLATIONS).then_some(AppEvent::Violation(text))
            }
            Report::Unclear(why) => {
                (!replace(&mut self.is_unclear, true)).then_some(AppEvent::Unclear(why))
            }
        }
    }
}

/// Output that came with no silence in it.
#[derive(Default)]
struct Burst {
    began: Micros,
    ended: Micros,
    bytes: usize,
    reports: usize,
}

pub(super) struct Listener {
    id: AppId,
    app: App,
    recorder: Recorder,
    heard: Arc<Mutex<Heard>>,
    burst: Burst,
    /// One may be chance, such as a stack trace between two reports.
    blocks: usize,
}

impl Listener {
    pub(super) fn new(id: AppId, app: App, recorder: Recorder, heard: Arc<Mutex<Heard>>) -> Self {
        Self {
            id,
            app,
            recorder,
            heard,
            burst: Burst::default(),
            blocks: 0,
        }
    }

    /// Call it before the lines that the bytes complete, and now and then when none came.
    pub(super) fn arrived(&mut self, bytes: usize, now: Micros) {
        let burst = &mut self.burst;
        if now > burst.ended + SILENCE {
            let is_sudden = burst.ended - burst.began < BLOCK_LASTS;
            self.blocks +=
                usize::from(is_sudden && burst.bytes >= BLOCK_BYTES && burst.reports > 2);
            *burst = Burst::default();
        }
        if bytes > 0 {
            burst.began = if burst.bytes == 0 { now } else { burst.began };
            (burst.ended, burst.bytes) = (now, burst.bytes + bytes);
        }
        if self.blocks > 1 {
            let why = "its lines come in blocks, so their times mean nothing; flush each line, and put no pipe behind it";
            let event = self
                .heard
                .lock()
                .unwrap()
                .add(Report::Unclear(why.into()), now, now);
            event.into_iter().for_each(|event| self.record(event));
        }
    }

    /// It was printed between `after` and `now`.
    pub(super) fn line(&mut self, line: &str, after: Micros, now: Micros) {
        for report in Report::all_in(line, &self.app) {
            self.burst.reports += 1;
            let event = self.heard.lock().unwrap().add(report, after, now);
            event.into_iter().for_each(|event| self.record(event));
        }
    }

    pub(super) fn exited(self, code: i32, after: Micros, last_output: String) {
        let mut heard = self.heard.lock().unwrap();
        heard.is_ready = false;
        if !std::mem::take(&mut heard.held).is_empty() {
            heard.released_at = Some(after);
        }
        drop(heard);
        self.record(AppEvent::Exited {
            code,
            after,
            last_output,
        });
    }

    fn record(&self, event: AppEvent) {
        let (app, event) = (self.id, event.into());
        self.recorder.record(Event::App { app, event });
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_history::{RunFolder, RunInfo};

    use super::*;

    /// Each text arrives in one read, at its millisecond.
    fn events(reads: &[(Micros, &str)]) -> Vec<AppEvent> {
        let root = tempfile::tempdir().unwrap();
        let folder = RunFolder::create(root.path()).unwrap();
        folder.write_info(&RunInfo::default()).unwrap();
        let recorder = folder.recorder().unwrap();
        let mut listener = Listener::new(1, App::new("w".into()), recorder.clone(), Arc::default());
        for (millis, text) in reads {
            listener.arrived(text.len(), millis * 1000);
            (text.lines()).for_each(|line| listener.line(line, 7, millis * 1000));
        }
        recorder.flush().unwrap();
        let history = folder.read_history().unwrap();
        history.app_events().map(|(.., it)| it.clone()).collect()
    }

    #[test]
    fn only_a_line_that_begins_with_the_prefix_is_a_report() {
        let text = "/opt/zoobreak: not found\n Zoobreak:  ACQUIRED  the lock \n\
            zoobreak: acquired the lock\nzoobreak: released another\nzoobreak: released the lock\n\
            ...zoobreak: progress\nzoobreak: progressLost\nzoobreak: relased x\nzoobreak: acquired";
        let name = || "the lock".to_owned();
        let events = events(&[(0, text)]);
        let expected = [
            AppEvent::Acquired {
                name: name(),
                token: None,
                after: 7,
            },
            AppEvent::Released {
                name: name(),
                after: 7,
            },
            AppEvent::Progress,
        ];
        assert_eq!(events[..3], expected);
        assert!(matches!(&events[3..], [AppEvent::Unclear(why)] if why.contains("relased")));
    }

    #[test]
    fn what_may_be_a_report_is_neither_believed_nor_passed_over() {
        for line in [
            "waiting for the lock... zoobreak: acquired leader",
            "  print('zoobreak: violation quoted')",
            r#"{"message": "zoobreak: released leader"}"#,
            "[zoobreak] acquired leader",
            "zoobreak: progress zoobreak: acquired leader",
            "zoobreak acquired leader",
            "> zoobreak: acquired leader zoobreak: progress",
        ] {
            let events = events(&[(0, line)]);
            let is_quoted = |why: &String| why.contains(line.trim());
            assert!(
                matches!(&events[..], [AppEvent::Unclear(why)] if is_quoted(why)),
                "{line}"
            );
        }
        assert_eq!(events(&[(0, "File /src/zoobreak/progress.py")]), []);
    }

    #[test]
    fn blocks_between_silences_are_buffering_and_a_steady_flood_is_not() {
        let block = "zoobreak: progress\n".repeat(216);
        let is_unclear = |gap: Micros| {
            let mut reads = Vec::from_iter((1..10).map(|nth| (nth * gap, block.as_str())));
            reads.push((60_000, ""));
            (events(&reads).iter()).any(|event| matches!(event, AppEvent::Unclear(_)))
        };
        assert!(is_unclear(2000) && !is_unclear(5));
    }
}
