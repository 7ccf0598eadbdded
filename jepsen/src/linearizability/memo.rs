//! The configurations that a search has reached, and the unknown operations spent on the way.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Names a multiset of spent operations: one more than its parent. 0 is the empty one.
pub(super) type Spending = u32;

#[derive(Clone, Copy, Default)]
struct Link {
    parent: Spending,
    size: u32,
    class: u32,
    /// How many of the class are spent, with this one.
    count: u32,
}

pub(super) struct Memo<K> {
    /// The head of each configuration's list in `visits`.
    seen: FxHashMap<K, u32>,
    visits: Vec<(Spending, Option<u32>)>,
    links: Vec<Link>,
    /// The current spending and its ancestors, by size.
    path: Vec<Spending>,
    spent: Vec<u32>,
}

impl<K: Hash + Eq> Memo<K> {
    pub(super) fn new(classes: usize) -> Self {
        Self {
            seen: FxHashMap::default(),
            visits: Vec::new(),
            links: vec![Link::default()],
            path: vec![0],
            spent: vec![0; classes],
        }
    }

    pub(super) fn spent(&self, class: usize) -> usize {
        self.spent[class] as usize
    }

    pub(super) fn spend(&mut self, class: usize) {
        self.spent[class] += 1;
        self.links.push(Link {
            parent: self.current(),
            size: self.path.len() as u32,
            class: class as u32,
            count: self.spent[class],
        });
        self.path.push(self.links.len() as Spending - 1);
    }

    pub(super) fn refund(&mut self) {
        let link = self.links[self.current() as usize];
        self.spent[link.class as usize] -= 1;
        self.path.pop();
    }

    /// False if `key` was reached before with no more spent, so that nothing new lies beyond.
    pub(super) fn visit(&mut self, key: K) -> bool {
        let head = self.seen.get(&key).copied();
        let mut earlier = std::iter::successors(head, |&visit| self.visits[visit as usize].1);
        if earlier.any(|visit| self.covers(self.visits[visit as usize].0)) {
            return false;
        }
        self.seen.insert(key, self.visits.len() as u32);
        self.visits.push((self.current(), head));
        true
    }

    /// With room for the table to double, when it holds the old and the new at once.
    pub(super) fn bytes(&self) -> usize {
        3 * self.seen.capacity() * size_of::<(K, u32)>()
            + size_of_val(&self.visits[..])
            + size_of_val(&self.links[..])
    }

    fn current(&self) -> Spending {
        self.path[self.path.len() - 1]
    }

    /// Whether all of `other` is spent now too.
    fn covers(&self, mut other: Spending) -> bool {
        loop {
            let link = self.links[other as usize];
            if self.path.get(link.size as usize) == Some(&other) {
                return true;
            }
            if self.spent[link.class as usize] < link.count {
                return false;
            }
            other = link.parent;
        }
    }
}
