use std::fs;

use tempfile::TempDir;
use zoobreak_history::{Event, FORMAT, FolderError, Phase, RunFolder, RunInfo};

fn folder_of_format(format: u32) -> (TempDir, RunFolder) {
    let dir = TempDir::new().unwrap();
    let folder = RunFolder::create(dir.path()).unwrap();
    folder
        .write_info(&RunInfo {
            format,
            ..RunInfo::default()
        })
        .unwrap();
    let recorder = folder.recorder().unwrap();
    recorder.record(Event::Phase(Phase::Starting));
    recorder.record(Event::ClientsStarted);
    recorder.flush().unwrap();
    (dir, folder)
}

fn edit_history(folder: &RunFolder, edit: impl Fn(String) -> String) {
    let text = fs::read_to_string(folder.history_path()).unwrap();
    fs::write(folder.history_path(), edit(text)).unwrap();
}

#[test]
fn a_torn_last_line_is_dropped() {
    let (_dir, folder) = folder_of_format(FORMAT);
    edit_history(&folder, |text| text + r#"{"at":99999999,"eve"#);
    assert_eq!(folder.read_history().unwrap().entries.len(), 2);
}

#[test]
fn a_damaged_line_is_named() {
    let (_dir, folder) = folder_of_format(FORMAT);
    edit_history(&folder, |text| text.replace("clients_started", "nonsense"));
    assert!(matches!(
        folder.read_history(),
        Err(FolderError::Malformed { line: 2, .. })
    ));
}

#[test]
fn a_copy_made_on_windows_reads_the_same() {
    let (_dir, folder) = folder_of_format(FORMAT);
    let clean = folder.read_history().unwrap().entries;
    edit_history(&folder, |text| {
        format!("\u{feff}{}", text.replace('\n', " \r\n\r\n"))
    });
    assert_eq!(folder.read_history().unwrap().entries, clean);
}

#[test]
fn a_newer_format_is_refused() {
    let (_dir, folder) = folder_of_format(FORMAT + 1);
    assert!(matches!(
        folder.read_info(),
        Err(FolderError::TooNew { .. })
    ));
}

#[test]
fn a_folder_with_files_is_not_taken() {
    let (dir, _) = folder_of_format(FORMAT);
    assert!(matches!(
        RunFolder::create(dir.path()),
        Err(FolderError::NotEmpty(_))
    ));
}
