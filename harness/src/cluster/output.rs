//! From a server's output to its log: without secrets or thread dumps, and within a limit.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::Instant;

use super::stacks::DumpReader;
use crate::secrets;

/// A healthy server stays far below this, however long it runs.
const BYTES_PER_SECOND: u64 = 16 << 10;
/// Of those that were left out, since the last lines say why a server ended.
const LAST_LINES: usize = 200;

/// What is taken out of a server's output, besides secrets.
pub(crate) struct Filter {
    /// So many bytes from the start, and more for each second.
    pub limit: u64,
    pub dumps: DumpReader,
}

/// Line by line, until the input ends.
pub(super) fn copy(
    from: impl Read,
    mut to: impl Write,
    mut filter: Option<Filter>,
) -> io::Result<()> {
    let (began, mut written) = (Instant::now(), 0);
    let (mut held, mut left_out) = (VecDeque::<String>::new(), 0);
    for line in BufReader::new(from).split(b'\n') {
        let line = secrets::scrub(&String::from_utf8_lossy(&line?)) + "\n";
        if filter.as_mut().is_some_and(|it| it.dumps.takes(&line)) {
            continue;
        }
        held.push_back(line);
        let earned = began.elapsed().as_secs() * BYTES_PER_SECOND;
        if filter.as_ref().is_none_or(|it| written < it.limit + earned) {
            written += flush(&mut held, &mut left_out, &mut to)?;
        } else if held.len() > LAST_LINES {
            held.pop_front();
            left_out += 1;
        }
    }
    flush(&mut held, &mut left_out, &mut to).map(drop)
}

fn flush(held: &mut VecDeque<String>, left_out: &mut u64, to: &mut impl Write) -> io::Result<u64> {
    let mut text = match std::mem::take(left_out) {
        0 => String::new(),
        lines => format!("zoobreak left out {lines} lines here, since the log grew too fast\n"),
    };
    text.extend(held.drain(..));
    to.write_all(text.as_bytes()).map(|()| text.len() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_loops_leaves_its_first_and_last_lines() {
        let output = format!("first\n{}last\n", "again\n".repeat(100_000));
        let copied = |limit| {
            let (mut log, dumps) = (Vec::new(), DumpReader::new(std::sync::mpsc::channel().0));
            copy(output.as_bytes(), &mut log, Some(Filter { limit, dumps })).unwrap();
            String::from_utf8(log).unwrap()
        };
        let log = copied(1000);
        assert!(log.starts_with("first\n") && log.ends_with("last\n"));
        assert!(log.contains("zoobreak left out") && log.len() < output.len() / 10);
        assert_eq!(copied(1 << 20), output);
    }
}
