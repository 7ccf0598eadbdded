//! Real processes under the file-call filter.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::{fs, io};

use tempfile::TempDir;
use zoobreak_sandbox::{Disk, FileCall, Moment, PowerLoss, Process};

fn shell(disk: &Arc<Disk>, dir: &Path, script: &str) -> bool {
    let mut command = Command::new("sh");
    command
        .args(["-ec", script])
        .current_dir(dir)
        .stderr(Stdio::null());
    let (disk, (exited, exit)) = (disk.clone(), mpsc::channel());
    Process::spawn(
        command,
        || disk.attach(),
        move |_, status| exited.send(status).unwrap(),
    )
    .unwrap();
    exit.recv().unwrap().unwrap().success()
}

fn after_power_loss(script: &str, torn: Option<f64>) -> String {
    let dir = TempDir::new().unwrap();
    let disk = Disk::new(vec![dir.path().canonicalize().unwrap()], |_| Ok(()));
    assert!(shell(&disk, dir.path(), script));
    disk.lose_power(PowerLoss {
        torn,
        ..PowerLoss::default()
    })
    .unwrap();
    fs::read_to_string(dir.path().join("f")).unwrap()
}

#[test]
fn power_loss_keeps_only_what_was_synced() {
    assert_eq!(
        after_power_loss("printf kept >f; sync f; printf lost >>f", None),
        "kept"
    );
    assert_eq!(after_power_loss("printf lost >f", None), "");
}

#[test]
fn power_loss_tears_a_write_between_sectors() {
    let script = |bytes| format!("printf a >f; sync f; printf %{bytes}s '' >>f; printf g >>f");
    let kept = format!("a{}{}", " ".repeat(511), "\0".repeat(989));
    assert_eq!(after_power_loss(&script(1500), Some(0.5)), kept);
    assert_eq!(after_power_loss(&script(4), Some(0.9)), "a\0\0\0\0");
}

#[test]
fn power_loss_restores_preallocated_zeros_and_overwritten_files() {
    assert_eq!(
        after_power_loss("truncate -s 3 f; sync f; printf ab 1<>f", None),
        "\0\0\0"
    );
    assert_eq!(
        after_power_loss("printf old >f; sync f; printf newer >f", None),
        "old"
    );
}

#[test]
fn the_policy_sees_the_file_before_and_after_a_write() {
    let dir = TempDir::new().unwrap();
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let disk = Disk::new(vec![dir.path().canonicalize().unwrap()], move |event| {
        log.lock().unwrap().push((
            event.call,
            event.moment,
            fs::read_to_string(event.path).ok(),
        ));
        Ok(())
    });
    assert!(shell(&disk, dir.path(), "printf x >f; printf y >/dev/null"));
    let expected = [
        (FileCall::Create, Moment::Before, None),
        (FileCall::Create, Moment::After, Some(String::new())),
        (FileCall::Write, Moment::Before, Some(String::new())),
        (FileCall::Write, Moment::After, Some("x".into())),
    ];
    assert_eq!(*seen.lock().unwrap(), expected);
}

#[test]
fn a_failed_sync_reaches_the_caller_and_makes_nothing_durable() {
    let dir = TempDir::new().unwrap();
    let disk = Disk::new(
        vec![dir.path().canonicalize().unwrap()],
        |event| match event.call {
            FileCall::Sync => Err(io::Error::from_raw_os_error(libc::EIO)),
            _ => Ok(()),
        },
    );
    assert!(!shell(&disk, dir.path(), "printf four >f; sync f"));
    assert_eq!(disk.lose_power(PowerLoss::default()).unwrap().bytes, 4);
}

#[test]
fn a_disk_that_is_cut_off_fails_a_stalled_call_and_later_ones_until_it_is_reconnected() {
    let (dir, (stalled, is_stalled)) = (TempDir::new().unwrap(), mpsc::channel());
    let disk = Disk::new(vec![dir.path().canonicalize().unwrap()], move |event| {
        if event.call == FileCall::Write && event.path.ends_with("slow") {
            let (go_on, wait) = mpsc::channel::<()>();
            let _ = stalled.send(go_on).map(|()| wait.recv());
        }
        Ok(())
    });
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| shell(&disk, dir.path(), "printf x >slow"));
        let _held = is_stalled.recv().unwrap();
        disk.cut_off();
        assert!(!writer.join().unwrap());
    });
    assert!(!shell(&disk, dir.path(), "printf x >f"));
    disk.reconnect();
    assert!(shell(&disk, dir.path(), "printf y >f"));
    let read = |name| fs::read_to_string(dir.path().join(name)).unwrap();
    assert_eq!([read("slow"), read("f")], ["", "y"]);
}

#[test]
fn a_process_whose_disk_is_cut_off_writes_to_no_socket_but_its_standard_streams() {
    let disk = Disk::new(Vec::new(), |_| Ok(()));
    let received = || {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let (disk, (exited, exit)) = (disk.clone(), mpsc::channel());
        let mut command = Command::new("perl");
        let script = r#"open my $copy, ">&", STDOUT; syswrite $copy, "a"; syswrite STDOUT, "b""#;
        command.args(["-e", script]).stdout(OwnedFd::from(theirs));
        Process::spawn(command, || disk.attach(), move |_, _| drop(exited)).unwrap();
        let _: Result<(), _> = exit.recv();
        io::read_to_string(ours).unwrap()
    };
    assert_eq!(received(), "ab");
    disk.cut_off();
    assert_eq!(received(), "b");
    disk.reconnect();
    assert_eq!(received(), "ab");
}

/// Every file of the file systems `a` and `b`, as `path=contents`.
fn files_after(script: &str, only: Option<usize>, forget: usize) -> String {
    let dir = TempDir::new().unwrap();
    let top = dir.path().canonicalize().unwrap();
    let roots = ["a", "b"].map(|name| top.join(name));
    roots.iter().for_each(|root| fs::create_dir(root).unwrap());
    let (disk, torn) = (Disk::new(roots.to_vec(), |_| Ok(())), None);
    // `mv` prefers a call that Java does not make.
    let rename = "mv() { perl -e 'rename shift, shift or die' \"$@\"; }";
    assert!(shell(&disk, &top, &format!("{rename}; {script}")));
    disk.lose_power(PowerLoss { only, torn, forget }).unwrap();
    let paths = roots.iter().flat_map(|root| fs::read_dir(root).unwrap());
    let mut files = Vec::from_iter(paths.map(|entry| {
        let path = entry.unwrap().path();
        let contents = fs::read_to_string(&path).unwrap();
        format!("{}={contents}", path.strip_prefix(&top).unwrap().display())
    }));
    files.sort();
    files.join(" ")
}

#[test]
fn unsynced_changes_of_a_directory_are_lost_from_the_latest_back() {
    let script = "cd a; for f in f g new; do printf $f >$f; sync $f; done
        printf lost >>g; mv new f; rm g; printf lost >h";
    let left = [0, 1, 2, 3, 9].map(|forget| files_after(script, None, forget));
    let all_undone = "a/f=f a/g=g a/new=new";
    let expected = [
        "a/f=new a/h=",
        "a/f=new",
        "a/f=new a/g=g",
        all_undone,
        all_undone,
    ];
    assert_eq!(left, expected);
}

#[test]
fn a_sync_and_a_power_loss_each_concern_one_file_system() {
    let script =
        |synced| format!("printf 1 >a/f; sync a/f; mv a/f a/g; printf 2 >{synced}; sync {synced}");
    assert_eq!(files_after(&script("a/h"), None, 9), "a/g=1 a/h=2");
    assert_eq!(files_after(&script("b/h"), None, 9), "a/f=1 b/h=2");
    assert_eq!(
        files_after("printf 1 >a/f; printf 2 >b/f", Some(1), 0),
        "a/f=1 b/f="
    );
}
