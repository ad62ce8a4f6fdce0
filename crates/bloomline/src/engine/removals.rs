//! How many of a filter's removed keys had been added.

/// What the bits say about the removed keys. Strangers may be removed too, and some of those pass,
/// so a long list of them would otherwise make a small filter look empty.
#[derive(Clone, Copy, Debug)]
pub struct Removals {
    /// The removed keys that are remembered.
    pub all: u64,
    /// Those removed since the last rebuild, which left the others out.
    pub recent: u64,
    /// Those that the bits hold.
    pub held: u64,
    /// Those whose digest's second word the bits hold. Nothing adds it, so this samples the rate.
    pub decoys_held: u64,
}

impl Removals {
    /// The keys to take off the count of those added. It errs low, by three standard deviations,
    /// since the guard against a short rebuild rests on what is left.
    pub fn members(self) -> u64 {
        let rate = self.decoys_held as f64 / (self.all + 1) as f64;
        let strangers = (self.all - self.held) as f64 / (1.0 - rate);
        let deviation = (2.0 * strangers * rate / (1.0 - rate)).sqrt();
        self.all.saturating_sub((strangers + 3.0 * deviation) as u64).min(self.recent)
    }
}
