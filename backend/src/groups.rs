//! Lists under small integer keys, stored back to back.

/// Collects items under keys in any order, then gives each key's items in the order in which they came.
pub struct Groups<T> {
    pending: Vec<(u32, T)>,
    items: Vec<T>,
    /// Where each key's items end.
    ends: Vec<u32>,
}

impl<T> Default for Groups<T> {
    fn default() -> Self {
        Self { pending: Vec::new(), items: Vec::new(), ends: Vec::new() }
    }
}

impl<T: Copy> Groups<T> {
    #[inline]
    pub fn push(&mut self, key: u32, item: T) {
        self.pending.push((key, item));
    }

    /// Replaces the groups by what was pushed since the last call. Its keys are less than `keys`.
    pub fn group(&mut self, keys: usize) {
        self.ends.clear();
        self.ends.resize(keys, 0);
        self.pending.iter().for_each(|&(key, _)| self.ends[key as usize] += 1);
        let mut start = 0;
        for count in &mut self.ends {
            start += std::mem::replace(count, start);
        }
        self.items.clear();
        self.items.extend(self.pending.iter().map(|&(_, item)| item));
        for (key, item) in self.pending.drain(..) {
            self.items[self.ends[key as usize] as usize] = item;
            self.ends[key as usize] += 1;
        }
    }

    #[inline]
    pub fn get(&self, key: u32) -> &[T] {
        let start = key.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.items[start as usize..self.ends[key as usize] as usize]
    }
}
