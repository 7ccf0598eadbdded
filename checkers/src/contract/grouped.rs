//! Lists for each of a million paths, without a million allocations.

pub(super) type PathId = u32;

pub(crate) struct Grouped<T> {
    items: Vec<T>,
    /// Where each path's items start, and at last where they all end.
    starts: Vec<usize>,
}

impl<T> Grouped<T> {
    /// Keeps the order of each path's items.
    pub(super) fn new(mut pairs: Vec<(PathId, T)>, paths: usize) -> Self {
        pairs.sort_by_key(|&(path, _)| path);
        let mut starts = vec![0; paths + 1];
        for &(path, _) in &pairs {
            starts[path as usize + 1] += 1;
        }
        for path in 0..paths {
            starts[path + 1] += starts[path];
        }
        let items = pairs.into_iter().map(|(_, item)| item).collect();
        Self { items, starts }
    }

    pub(super) fn of(&self, path: PathId) -> &[T] {
        &self.items[self.starts[path as usize]..self.starts[path as usize + 1]]
    }

    pub(super) fn for_each_path(&mut self, mut edit: impl FnMut(&mut [T])) {
        for range in self.starts.windows(2) {
            edit(&mut self.items[range[0]..range[1]]);
        }
    }
}
