//! The text of a file as an editor saved it: UTF-8, or UTF-16 behind a byte-order mark.
//!
//! A zoo.cfg is not read here, since it must be read as ZooKeeper does: see [`crate::properties`].

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// As UTF-8 without a mark. Bytes that are no text pass as they are.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
}

pub fn read(path: &Path, most_mib: u64) -> io::Result<String> {
    let (file, most, mut bytes) = (File::open(path)?, most_mib << 20, Vec::new());
    // A pipe has no length, so the reading is limited too.
    if file.metadata()?.len() > most
        || decoded(file).take(most + 1).read_to_end(&mut bytes)? as u64 > most
    {
        let why = format!("the file is over {most_mib} MiB");
        return Err(io::Error::new(ErrorKind::FileTooLarge, why));
    }
    String::from_utf8(bytes).map_err(|error| {
        let sound = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = sound.split(|byte| *byte == b'\n').count();
        let why = format!("it is not UTF-8 text, at line {line}");
        io::Error::new(ErrorKind::InvalidData, why)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_save_a_text_gives_that_text() {
        let (file, marked) = (tempfile::NamedTempFile::new().unwrap(), "\u{feff}é\r\n");
        let wide = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
        let read = |bytes: Vec<u8>| {
            std::fs::write(&file, bytes).unwrap();
            read(file.path(), 1).unwrap_or_else(|why| why.to_string())
        };
        for bytes in [
            "é\r\n".into(),
            marked.into(),
            wide(u16::to_le_bytes),
            wide(u16::to_be_bytes),
        ] {
            assert_eq!(read(bytes), "é\r\n");
        }
        assert!(read(b"a\n\xe9".into()).ends_with("at line 2"));
        assert!(read(vec![b' '; (1 << 20) + 1]).ends_with("over 1 MiB"));
    }
}
