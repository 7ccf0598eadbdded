//! What a search knows, in a form that can be stored. States share most of their files and lives, so
//! each of those stands once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zoobreak_faults::FileKind;
use zoobreak_harness::trials::{Contents, Folder, Write};

use super::life::Life;
use super::state::State;
use super::{Experience, Explorer, Scope};

#[derive(Serialize, Deserialize)]
struct Stored<E> {
    experience: E,
    files: Vec<(Arc<str>, Contents)>,
    lives: Vec<Arc<Life>>,
    states: Vec<StoredState>,
}

#[derive(Serialize, Deserialize)]
struct StoredState {
    /// Places in `files`, for each node.
    folders: Vec<Vec<usize>>,
    lives: Vec<usize>,
    acknowledged: Vec<Write>,
}

/// What [`Explorer::corpus`] wrote.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Corpus(Stored<Experience>);

impl Explorer {
    pub fn corpus(&self) -> impl Serialize {
        let (mut files, mut lives) = (Table::default(), Table::default());
        let states = self.states[1..].iter().map(|state| {
            let mut places = |folder: &Arc<Folder>| {
                let named = folder
                    .iter()
                    .map(|(name, contents)| (name.clone(), contents.clone()));
                named.map(|file| files.place(file)).collect()
            };
            StoredState {
                folders: state.folders.iter().map(&mut places).collect(),
                lives: state
                    .lives
                    .iter()
                    .map(|life| lives.place(life.clone()))
                    .collect(),
                acknowledged: state.acknowledged.clone(),
            }
        });
        Stored {
            states: states.collect(),
            experience: &self.experience,
            files: files.items,
            lives: lives.items,
        }
    }

    /// `None` if the corpus is damaged, or of another ensemble.
    pub fn resume(scope: Scope, seed: u64, Corpus(stored): Corpus) -> Option<Self> {
        let Stored {
            experience,
            files,
            lives,
            states,
        } = stored;
        let is_plain = |name: &str| FileKind::of(name).is_some() && !name.contains('/');
        let is_sound = experience.starts.is_whole()
            && experience.meetings.is_whole()
            && experience
                .suspects
                .iter()
                .all(|suspect| suspect.fits(&scope))
            && files.iter().all(|(name, _)| is_plain(name))
            && lives.iter().all(|life| life.played.fits(&scope))
            && states
                .iter()
                .all(|state| state.folders.len() == scope.nodes().count());
        let mut explorer = is_sound.then(|| Self {
            experience,
            ..Self::new(scope, seed)
        })?;
        let mut shared: HashMap<&[usize], Arc<Folder>> = HashMap::new();
        for state in &states {
            let mut folders = Vec::new();
            for places in &state.folders {
                let folder: Option<Folder> =
                    places.iter().map(|&at| files.get(at).cloned()).collect();
                // A stored corpus may have a log that was written to after its deletion.
                let mut folder = folder?;
                folder.retain(|name, _| !name.ends_with(" (deleted)"));
                folders.push(shared.entry(places).or_insert(folder.into()).clone());
            }
            let lives: Option<_> = state
                .lives
                .iter()
                .map(|&at| lives.get(at).cloned())
                .collect();
            let state = State::new(folders, state.acknowledged.clone(), lives?, &explorer.scope);
            explorer.states.push(state.into());
        }
        explorer.enqueue_all();
        for choice in &explorer.choices {
            explorer.experience.alarms.check_leader(choice);
        }
        Some(explorer)
    }
}

struct Table<T> {
    items: Vec<T>,
    places: HashMap<T, usize>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        let (items, places) = Default::default();
        Self { items, places }
    }
}

impl<T: Clone + Eq + Hash> Table<T> {
    fn place(&mut self, item: T) -> usize {
        *self.places.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}
