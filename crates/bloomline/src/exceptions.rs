//! The exact sets that overrule the layers: removed keys and the allow-list.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::Key;
use crate::batch::places;
use crate::generations::is_live;
use crate::hash::{ByDigest, Digest};
use crate::key::OwnedKey;
use crate::layer::blocked;
use crate::memory::{BLOCK_BYTES, Memory};
use crate::simd::Isa;

#[derive(Clone, Debug, Default)]
pub(crate) struct Exceptions {
    /// By the epoch of their removal, so that they expire with the bits that they hide.
    removed: BTreeMap<u64, HashSet<Digest, ByDigest>>,
    allowed: HashMap<Digest, OwnedKey, ByDigest>,
    /// Removals since the last rebuild. It errs high once removed keys are added again.
    pub(crate) recent_removals: u64,
    screen: Option<Screen>,
}

impl Exceptions {
    /// True only if there are none. False may also mean that there once were some.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.screen.is_none()
    }

    /// False if no exception has this hash, which spares working out the rest of the digest.
    #[inline]
    pub(crate) fn may_apply(&self, hash: u64) -> bool {
        let passes = |screen: &Screen| blocked::contains(Isa::chosen(), screen.bits.blocks(), hash);
        self.screen.as_ref().is_some_and(passes)
    }

    /// The places of the hashes for which [`may_apply`](Self::may_apply) is true.
    pub(crate) fn suspects(&self, hashes: &[u64]) -> Vec<usize> {
        self.suspects_among(hashes, |&hash| hash)
    }

    /// The same for keys that are yet to be hashed.
    pub(crate) fn suspects_among<K: Key>(
        &self,
        keys: &[K],
        hash: impl Fn(&K) -> u64,
    ) -> Vec<usize> {
        let Some(screen) = &self.screen else { return Vec::new() };
        let mut passed = vec![false; keys.len()];
        blocked::contains_many(Isa::chosen(), screen.bits.blocks(), keys, hash, &mut passed);
        places(&passed, true)
    }

    pub(crate) fn is_removed(&self, digest: Digest) -> bool {
        self.removed.values().any(|removed| removed.contains(&digest))
    }

    pub(crate) fn is_allowed(&self, digest: Digest) -> bool {
        self.allowed.contains_key(&digest)
    }

    pub(crate) fn applies(&self, digest: Digest) -> bool {
        self.is_removed(digest) || self.is_allowed(digest)
    }

    pub(crate) fn removed_by_epoch(&self) -> &BTreeMap<u64, HashSet<Digest, ByDigest>> {
        &self.removed
    }

    pub(crate) fn removed(&self) -> impl Iterator<Item = Digest> {
        self.removed.values().flatten().copied()
    }

    pub(crate) fn removed_len(&self) -> usize {
        self.removed.values().map(HashSet::len).sum()
    }

    pub(crate) fn allowed(&self) -> &HashMap<Digest, OwnedKey, ByDigest> {
        &self.allowed
    }

    /// False if the key was removed already.
    pub(crate) fn remove(&mut self, digest: Digest, now: u64) -> bool {
        let is_new = !self.is_removed(digest);
        if is_new {
            self.removed.entry(now).or_default().insert(digest);
            self.recent_removals = self.recent_removals.saturating_add(1);
            self.screen_in(digest);
        }
        is_new
    }

    /// Takes one epoch's removals from a file.
    pub(crate) fn restore(&mut self, epoch: u64, digests: impl Iterator<Item = Digest>) {
        self.removed.entry(epoch).or_default().extend(digests);
        self.rescreen();
    }

    /// Takes the allow-list from a file.
    pub(crate) fn restore_allowed(&mut self, allowed: Vec<(Digest, OwnedKey)>) {
        self.allowed.extend(allowed);
        self.rescreen();
    }

    /// Forgets the removal of a key that has been added again. True if the key would have
    /// answered "no" whatever the layers said.
    pub(crate) fn revive(&mut self, digest: Digest) -> bool {
        let was_removed = self.removed.values_mut().any(|removed| removed.remove(&digest));
        if was_removed {
            self.cap_recent_removals();
        }
        was_removed || self.is_allowed(digest)
    }

    /// False if the key was listed already.
    pub(crate) fn allow(&mut self, digest: Digest, key: OwnedKey) -> bool {
        let is_new = self.allowed.insert(digest, key).is_none();
        self.screen_in(digest);
        is_new
    }

    /// False if the key was not listed.
    pub(crate) fn disallow(&mut self, digest: Digest) -> bool {
        self.allowed.remove(&digest).is_some()
    }

    pub(crate) fn retain_removed(&mut self, mut keep: impl FnMut(Digest) -> bool) {
        self.removed.values_mut().for_each(|removed| removed.retain(|&digest| keep(digest)));
        self.cap_recent_removals();
        self.rescreen();
    }

    /// A forgotten removal may have been an old one, so it cannot just be taken off.
    fn cap_recent_removals(&mut self) {
        self.recent_removals = self.recent_removals.min(self.removed_len() as u64);
    }

    /// Forgets removals that are older than every live generation.
    pub(crate) fn expire(&mut self, now: u64) {
        self.removed.retain(|&epoch, _| is_live(epoch, now));
        self.rescreen();
    }

    fn screen_in(&mut self, digest: Digest) {
        let Some(screen) = self.screen.as_mut().filter(|screen| screen.room > 0) else {
            return self.rescreen();
        };
        screen.room -= 1;
        blocked::insert(Isa::chosen(), screen.bits.blocks_mut(), digest.hash);
    }

    /// Makes the screen afresh, with room for a quarter more: a small one stays in cache.
    fn rescreen(&mut self) {
        // Walking a table takes as long as it ever was large.
        self.removed.values_mut().for_each(HashSet::shrink_to_fit);
        self.allowed.shrink_to_fit();
        let len = self.removed_len() + self.allowed.len();
        self.screen = (len > 0).then(|| {
            let room = len / 4 + 1;
            let len_bytes = (len + room).div_ceil(Screen::KEYS_PER_BLOCK) * BLOCK_BYTES;
            let mut bits =
                Memory::zeroed(len_bytes as u64).expect("it is far smaller than the tables");
            let digests = self.removed().chain(self.allowed.keys().copied());
            let hashes: Vec<u64> = digests.map(|digest| digest.hash).collect();
            let new = &mut vec![false; len];
            blocked::insert_many(Isa::chosen(), bits.blocks_mut(), &hashes, |&hash| hash, new);
            Screen { bits, room }
        });
    }
}

/// A small filter over the hashes of all exceptions. It keeps all but about one other key in a
/// thousand away from the hash tables, at the speed of the blocked kernel.
#[derive(Clone, Debug)]
struct Screen {
    bits: Memory,
    room: usize,
}

impl Screen {
    const KEYS_PER_BLOCK: usize = 32;
}
