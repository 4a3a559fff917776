//! Sets of slots.

use smallvec::SmallVec;

/// A set of small numbers that allocates only for members over 127.
#[derive(Clone, Debug, Default)]
pub struct SlotSet(SmallVec<[u64; 2]>);

impl SlotSet {
    #[inline]
    pub fn contains(&self, slot: usize) -> bool {
        self.0.get(slot / 64).is_some_and(|word| word >> (slot % 64) & 1 != 0)
    }

    #[inline]
    pub fn insert(&mut self, slot: usize) {
        self.reserve(slot / 64 + 1);
        self.0[slot / 64] |= 1 << (slot % 64);
    }

    #[inline]
    pub fn remove(&mut self, slot: usize) {
        if let Some(word) = self.0.get_mut(slot / 64) {
            *word &= !(1 << (slot % 64));
        }
    }

    /// Adds the members of `other`, and says whether any was new.
    pub fn union_with(&mut self, other: &Self) -> bool {
        self.reserve(other.0.len());
        let mut added = 0;
        for (word, other) in self.0.iter_mut().zip(&other.0) {
            added |= other & !*word;
            *word |= other;
        }
        added != 0
    }

    /// The members in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let nonzero = |bits: u64| (bits != 0).then_some(bits);
            std::iter::successors(nonzero(word), move |bits| nonzero(bits & (bits - 1)))
                .map(move |bits| 64 * index + bits.trailing_zeros() as usize)
        })
    }

    /// Bit `slot % 64` of word `slot / 64` is set for each member.
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    #[inline]
    fn reserve(&mut self, words: usize) {
        if self.0.len() < words {
            self.0.resize(words, 0);
        }
    }
}

impl FromIterator<usize> for SlotSet {
    fn from_iter<I: IntoIterator<Item = usize>>(slots: I) -> Self {
        let mut set = Self::default();
        slots.into_iter().for_each(|slot| set.insert(slot));
        set
    }
}
