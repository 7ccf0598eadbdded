//! The moments of a trial at which every node could have crashed.
//!
//! A cut takes some first file calls of each node. It need not have happened at any instant: a node
//! could have been slower, as long as no call in the cut follows a message that was sent after it.

use std::collections::BTreeSet;

use rand::Rng;
use rand::seq::IndexedRandom;
use zoobreak_harness::trials::Happening;

/// Ways through each stretch of a trial. Each passes as many cuts as the stretch has calls.
const WALKS: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cut {
    /// The steps, acknowledgements and traps before this place in the trace have happened.
    pub after: usize,
    /// How many calls each node has made.
    pub calls: Vec<usize>,
}

/// In the order of their stretches. The cuts that really happened are all among them.
pub(super) fn cuts(trace: &[Happening], nodes: usize, rng: &mut impl Rng) -> BTreeSet<Cut> {
    // For each node, how many calls of every node it has heard of, directly or not.
    let mut heard = vec![vec![0; nodes]; nodes];
    // For each node and each of its calls, what it had heard of by then.
    let mut needs: Vec<Vec<Vec<usize>>> = vec![Vec::new(); nodes];
    let made = |needs: &[Vec<Vec<usize>>]| Vec::from_iter(needs.iter().map(Vec::len));
    let (mut cuts, mut start) = (
        BTreeSet::new(),
        Cut {
            after: 0,
            calls: made(&needs),
        },
    );
    // The director's own doings wait for the nodes in ways that no message shows, so no cut is
    // taken across one.
    for (index, happening) in trace.iter().chain([&Happening::Step]).enumerate() {
        match *happening {
            Happening::Call(node, _) => {
                let node = node as usize - 1;
                needs[node].push(heard[node].clone());
                heard[node][node] += 1;
                cuts.insert(Cut {
                    calls: made(&needs),
                    ..start
                });
            }
            Happening::Message(from, to, _) => {
                let news = heard[from as usize - 1].clone();
                for (known, new) in heard[to as usize - 1].iter_mut().zip(news) {
                    *known = new.max(*known);
                }
            }
            Happening::Step | Happening::Acknowledged(_) | Happening::Trapped(_) => {
                (0..WALKS).for_each(|_| cuts.extend(walk(start.clone(), &needs, rng)));
                start = Cut {
                    after: index + 1,
                    calls: made(&needs),
                };
                if matches!(happening, Happening::Acknowledged(_)) {
                    cuts.insert(start.clone());
                }
            }
        }
    }
    cuts
}

/// One order in which the calls after `cut` could have been made, with some nodes far slower than others.
fn walk(mut cut: Cut, needs: &[Vec<Vec<usize>>], rng: &mut impl Rng) -> Vec<Cut> {
    let speeds = Vec::from_iter(needs.iter().map(|_| rng.random_range(0.0..6.0_f64).exp()));
    let next = || {
        let is_ready = |&node: &usize| {
            let needed = needs[node].get(cut.calls[node]);
            needed.is_some_and(|needed| {
                needed
                    .iter()
                    .zip(&cut.calls)
                    .all(|(needed, made)| needed <= made)
            })
        };
        let ready = Vec::from_iter((0..needs.len()).filter(is_ready));
        cut.calls[*ready.choose_weighted(rng, |&node| speeds[node]).ok()?] += 1;
        Some(cut.clone())
    };
    std::iter::from_fn(next).collect()
}
