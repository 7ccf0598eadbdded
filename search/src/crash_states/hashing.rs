//! The keys and names of a corpus.

use std::hash::{BuildHasher, BuildHasherDefault, Hash};

use siphasher::sip::SipHasher13;

/// A corpus stores these, so the algorithm is one that no toolchain changes.
pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<SipHasher13>::default().hash_one(value)
}
