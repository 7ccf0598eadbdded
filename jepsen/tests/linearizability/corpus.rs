//! Other people's histories, from the folder that `ZOOBREAK_CORPUS` names.

use std::path::PathBuf;
use std::{env, fs};

use zoobreak_jepsen::files::{self, Op};
use zoobreak_jepsen::linearizability::Model;

pub(crate) struct Published {
    pub file: String,
    pub model: Model,
    pub verdict: String,
    pub ops: Vec<Op>,
}

/// `None` if the variable is not set.
pub(crate) fn load() -> Option<Vec<Published>> {
    let folder = PathBuf::from(env::var_os("ZOOBREAK_CORPUS")?);
    let table = fs::read_to_string(folder.join("verdicts.tsv")).unwrap();
    let read = |row: &str| {
        let fields: Vec<&str> = row.split('\t').collect();
        Published {
            file: fields[0].into(),
            model: fields[1].parse().unwrap(),
            verdict: fields[2].into(),
            ops: files::read_file(&folder.join(fields[0])).unwrap(),
        }
    };
    Some(table.lines().skip(1).map(read).collect())
}
