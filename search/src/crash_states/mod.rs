//! The search over crash states. `docs/search.md` describes the method.
//!
//! Once every node has crashed, an ensemble is nothing but its data folders. A trial starts servers
//! from such a state, and every file call that they make gives more states. The search goes on from
//! the one whose relations it has tried least.

mod alarms;
mod approaches;
mod corpus;
mod cuts;
mod disk;
mod disturbance;
mod familiarity;
mod hashing;
mod life;
mod relations;
mod scope;
mod state;
mod suspects;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::iter::repeat_n;
use std::sync::Arc;

use itertools::Itertools;
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use zoobreak_faults::{Concern, FaultKind, WriteKind};
use zoobreak_harness::coverage::Probes;
use zoobreak_harness::trials::{Happening, Judgement, Report, Symptom, Trial};
use zoobreak_history::NodeId;

use crate::Guide;
use alarms::Alarms;
use approaches::Approaches;
pub use corpus::Corpus;
use disturbance::{Candidates, Disturbed};
use familiarity::Familiarity;
pub use hashing::hash;
use life::Move;
pub use scope::Scope;
use state::State;
pub use suspects::Suspect;

/// Bounds the memory. Beyond it, the more familiar half is dropped.
const MOST_STATES: usize = 10_000;
const KEPT_PER_TRIAL: usize = 24;
/// A scenario with more crashes than this would seldom play the same way twice.
const MOST_LIVES: usize = 8;
/// The share of trials that are drawn blindly, in case the relations miss what matters.
const BLIND: f64 = 0.08;
/// The share that repeat a clean trial with a disturbance, where the faults allow one.
const DISTURBED: f64 = 0.35;
/// What a state gains at most from the code of its trial. That is about as much as one crash fewer.
const MOST_INTEREST: f64 = 3.0;
/// One in so many trials with writes does more than create. The rest make fewer calls, and so go deeper.
const VARIED: usize = 2;
const CLEAN_TRIALS_KEPT: usize = 48;

/// All that trials have taught, apart from the states themselves.
#[derive(Default, Serialize, Deserialize)]
struct Experience {
    /// Of a node's own relations.
    starts: Familiarity,
    /// Of a leader's, a learner's and those between them.
    meetings: Familiarity,
    disturbed: Disturbed,
    #[serde(default)]
    alarms: Alarms,
    seen: HashSet<u64>,
    /// The fewest lives that a state with each key was kept with.
    #[serde(skip)]
    kept: HashMap<u64, usize>,
    suspects: Vec<Suspect>,
}

/// A state and a move, from when they are chosen until their trial is learnt from.
#[derive(Clone)]
pub struct Choice {
    state: Arc<State>,
    played: Move,
    /// Those that it answers.
    alarms: Vec<u64>,
}

impl Choice {
    pub fn trial(&self) -> Trial {
        Trial {
            folders: self.state.folders.clone(),
            acknowledged: self.state.acknowledged.clone(),
            traps: self.played.traps(),
            steps: self.played.steps(),
            label: format!("life-{}", self.state.lives.len() + 1),
        }
    }

    /// The crash that its trial began with, and the traps that sprang in it.
    pub fn faults(&self, report: &Report) -> BTreeSet<FaultKind> {
        let crash = self.state.lives.last().into_iter().flat_map(|life| {
            let killed = (life.powerless.len() < life.last_calls.len()).then_some(FaultKind::Kill);
            killed
                .into_iter()
                .chain((!life.powerless.is_empty()).then_some(FaultKind::PowerLoss))
        });
        let sprung = self.played.as_it_went(&report.trace).disturbances;
        crash
            .chain(sprung.into_iter().flat_map(|it| it.faults()))
            .collect()
    }

    fn meetings(&self) -> impl Iterator<Item = (NodeId, Vec<u8>)> {
        let learners = self.played.first[1..].iter().chain(&self.played.rest);
        learners.map(|&id| (id, self.state.relations.meeting(&self.played, id)))
    }
}

pub struct Explorer {
    scope: Scope,
    /// The next one first.
    kinds: VecDeque<WriteKind>,
    rng: ChaCha8Rng,
    experience: Experience,
    guide: Guide,
    approaches: Approaches,
    /// The empty ensemble is the first.
    states: Vec<Arc<State>>,
    /// Each with what it was worth when last looked at, and its place in `choices`. Trials seldom
    /// raise a worth, so only the top of the heap needs a new look.
    queue: BinaryHeap<(u32, usize)>,
    choices: Vec<Choice>,
    clean_trials: VecDeque<(Choice, Candidates)>,
    followed_an_alarm: bool,
}

impl Explorer {
    pub fn new(scope: Scope, seed: u64) -> Self {
        let folders = scope.nodes().map(|_| Arc::default()).collect();
        let empty = State::new(folders, Vec::new(), Vec::new(), &scope);
        let mut explorer = Self {
            scope,
            kinds: [WriteKind::Create].into(),
            rng: zoobreak_faults::rng(seed, Concern::Search),
            experience: Experience::default(),
            guide: Guide::default(),
            approaches: Approaches::default(),
            states: vec![empty.into()],
            queue: BinaryHeap::new(),
            choices: Vec::new(),
            clean_trials: VecDeque::new(),
            followed_an_alarm: false,
        };
        explorer.enqueue_all();
        explorer
    }

    /// Its trials then take these in turn.
    pub fn writing(mut self, kinds: &[WriteKind]) -> Self {
        let plain = repeat_n(WriteKind::Create, VARIED - 1);
        self.kinds = (kinds.iter().flat_map(|&kind| plain.clone().chain([kind]))).collect();
        self
    }

    pub fn guided_by(self, guide: Guide) -> Self {
        Self { guide, ..self }
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// How many different ones the trials have shown.
    pub fn states(&self) -> usize {
        self.experience.seen.len()
    }

    pub fn suspects(&self) -> &[Suspect] {
        &self.experience.suspects
    }

    pub fn choose(&mut self) -> Choice {
        // A bug that is known can raise alarms without end, so they get every other trial at most.
        if !std::mem::take(&mut self.followed_an_alarm)
            && let Some(choice) = self.experience.alarms.next()
        {
            self.followed_an_alarm = true;
            return self.as_tried(choice);
        }
        if !self.clean_trials.is_empty() && self.rng.random_bool(DISTURBED) {
            let candidates = self
                .clean_trials
                .iter()
                .map(|(_, candidates)| candidates)
                .collect_vec();
            let (index, disturbances) =
                self.experience.disturbed.choose(&candidates, &mut self.rng);
            let Choice { state, played, .. } = &self.clean_trials[index].0;
            let played = Move {
                disturbances,
                ..played.clone()
            };
            return Choice {
                state: state.clone(),
                played,
                alarms: Vec::new(),
            };
        }
        let mut choice = match self.rng.random_bool(BLIND) {
            true => self.blind_choice(),
            false => self.least_familiar(),
        };
        if choice.played.writes != (0, 0) {
            choice.played.kind = self.kinds[0];
            self.kinds.rotate_left(1);
        }
        self.as_tried(choice)
    }

    /// At once, so that the trials that run beside it are unlike it.
    fn as_tried(&mut self, choice: Choice) -> Choice {
        for (_, meeting) in choice.meetings() {
            self.experience.meetings.tried(&meeting, 1);
        }
        choice
    }

    pub fn learn(&mut self, choice: Choice, report: &Report, probes: &Probes) {
        self.guide.learn(probes);
        let was_judged = !matches!(report.judgement, Judgement::Inconclusive(_));
        self.experience.alarms.settle(&choice, was_judged);
        let (symptom, nodes) = match &report.judgement {
            Judgement::Inconclusive(_) => return,
            Judgement::Sound => (None, &[][..]),
            Judgement::Suspect { symptom, nodes, .. } => (Some(*symptom), &nodes[..]),
        };
        if choice.played.disturbances.is_empty() {
            self.blame(&choice, symptom, nodes);
            let meetings = choice.meetings().map(|it| it.1);
            (self.approaches).learn(meetings, self.guide.has_wanted(probes));
        }
        if let Some(suspect) = Suspect::of(&choice.state, &choice.played, report) {
            let suspects = &mut self.experience.suspects;
            match suspects
                .iter_mut()
                .find(|known| known.description == suspect.description)
            {
                Some(known) => known.absorb(suspect),
                None => suspects.push(suspect),
            }
        }
        // What comes after damage has the same damage. A node that cannot join may yet do harm.
        if matches!(symptom, None | Some(Symptom::DoesNotJoin)) {
            self.harvest(
                &choice,
                &report.trace,
                1.0 + self.guide.rarity(probes).min(MOST_INTEREST) as f32,
            );
        }
        if symptom.is_none() && choice.played.disturbances.is_empty() {
            let candidates = Candidates::of(&choice.played, &report.trace, &self.scope.faults);
            if !candidates.is_empty() {
                self.clean_trials.push_front((choice, candidates));
                self.clean_trials.truncate(CLEAN_TRIALS_KEPT);
            }
        }
    }

    fn blame(&mut self, choice: &Choice, symptom: Option<Symptom>, nodes: &[NodeId]) {
        let Experience {
            starts, meetings, ..
        } = &mut self.experience;
        let did_not_start = symptom == Some(Symptom::DoesNotStart);
        for id in self.scope.nodes() {
            let own = &choice.state.relations.own(id).values;
            starts.tried(own, 1);
            if did_not_start && nodes.contains(&id) {
                starts.failed(own);
            }
        }
        for (learner, meeting) in choice.meetings() {
            if did_not_start {
                meetings.tried(&meeting, -1);
            } else if nodes.contains(&learner) || nodes.contains(&choice.played.leader()) {
                meetings.failed(&meeting);
            }
        }
    }

    fn harvest(
        &mut self,
        Choice { state, played, .. }: &Choice,
        trace: &[Happening],
        interest: f32,
    ) {
        let (lives, mut here) = (state.lives.len() + 1, HashSet::new());
        let Experience { seen, kept, .. } = &mut self.experience;
        let is_wanted = |key| {
            seen.insert(key);
            lives <= MOST_LIVES
                && kept.get(&key).is_none_or(|&fewest| lives < fewest)
                && here.insert(key)
        };
        let (scope, rng) = (&self.scope, &mut self.rng);
        let cuts = cuts::cuts(trace, state.folders.len(), rng);
        let had_harm = !played.as_it_went(trace).harms().is_empty();
        let end = cuts
            .last()
            .cloned()
            .filter(|_| had_harm && lives <= MOST_LIVES);
        let ends = state.successors(played, trace, end, scope, rng, |_| true);
        let found = state.successors(played, trace, cuts, scope, rng, is_wanted);
        let found = self.by_promise(
            found
                .into_iter()
                .map(|state| Arc::new(State { interest, ..state })),
        );
        for end in ends {
            let choice = self.any_choice_of(&end.into());
            self.experience.alarms.check_end(&choice, &self.scope);
        }
        for state in found.into_iter().tail(KEPT_PER_TRIAL) {
            self.enqueue(&state);
            self.states.push(state);
        }
        if self.states.len() > MOST_STATES {
            let others = self.states.split_off(1);
            let kept = self.by_promise(others.into_iter());
            self.states.extend(kept.into_iter().tail(MOST_STATES / 2));
            self.enqueue_all();
        }
    }

    /// Lets go of what was queued for states that are gone.
    fn enqueue_all(&mut self) {
        self.queue.clear();
        self.choices.clear();
        self.experience.kept.clear();
        self.states
            .clone()
            .iter()
            .for_each(|state| self.enqueue(state));
    }

    /// The most promising last. It raises the alarms of those that have a bad leader.
    fn by_promise(&mut self, states: impl Iterator<Item = Arc<State>>) -> Vec<Arc<State>> {
        let with_worth = |state: Arc<State>| {
            let choices = self.choices_of(&state);
            choices
                .iter()
                .for_each(|choice| self.experience.alarms.check_leader(choice));
            (choices.iter().map(|choice| self.worth(choice)).max(), state)
        };
        let ranked = states.map(with_worth).sorted_by_key(|(worth, _)| *worth);
        ranked.map(|(_, state)| state).collect()
    }

    fn choices_of(&mut self, state: &Arc<State>) -> Vec<Choice> {
        let choice = |played| Choice {
            state: state.clone(),
            played,
            alarms: Vec::new(),
        };
        state.moves(&mut self.rng).into_iter().map(choice).collect()
    }

    fn enqueue(&mut self, state: &Arc<State>) {
        let (key, lives) = (state.relations.key(), state.lives.len());
        let fewest = self.experience.kept.entry(key).or_insert(lives);
        *fewest = lives.min(*fewest);
        for choice in self.choices_of(state) {
            self.queue.push((self.worth(&choice), self.choices.len()));
            self.choices.push(choice);
        }
    }

    fn least_familiar(&mut self) -> Choice {
        loop {
            let (_, index) = self.queue.pop().expect("no choice leaves it");
            let worth = self.worth(&self.choices[index]);
            let is_best = self.queue.peek().is_none_or(|&(next, _)| worth >= next);
            // It stays, since trying it again may be worth more than meeting a known failure.
            self.queue.push((worth, index));
            if is_best {
                return self.choices[index].clone();
            }
        }
    }

    fn blind_choice(&mut self) -> Choice {
        let state = self.states.choose(&mut self.rng).expect("one is empty");
        self.any_choice_of(&state.clone())
    }

    fn any_choice_of(&mut self, state: &Arc<State>) -> Choice {
        let mut choices = self.choices_of(state);
        choices.swap_remove(self.rng.random_range(0..choices.len()))
    }

    /// The bits of a positive number, which are in its order.
    fn worth(&self, choice: &Choice) -> u32 {
        let (
            Experience {
                starts, meetings, ..
            },
            state,
        ) = (&self.experience, &choice.state);
        let own = self
            .scope
            .nodes()
            .map(|id| starts.outlook(&state.relations.own(id).values).resemblance);
        let (mut novelty, mut resemblance) = (0.0, own.fold(0.0, f32::max));
        for (_, meeting) in choice.meetings() {
            let outlook = meetings.outlook(&meeting);
            novelty += outlook.novelty;
            resemblance = resemblance.max(outlook.resemblance);
        }
        // Nothing can be lost before a write is acknowledged.
        let is_idle = state.acknowledged.is_empty()
            && (choice.played.writes.0 == 0 || !state.lives.is_empty());
        let stakes = if is_idle { 0.02 } else { 1.0 };
        let distance = (1.0 + state.lives.len() as f32).powi(2);
        // Steep, since novelty itself falls a millionfold in a night.
        let repeat_penalty = (30.0 * resemblance.powi(6)).exp();
        let promise = self.approaches.promise(choice.meetings().map(|it| it.1));
        (novelty * stakes * state.interest * promise / distance / repeat_penalty).to_bits()
    }
}
