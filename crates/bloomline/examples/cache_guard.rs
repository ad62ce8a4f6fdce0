//! A filter in front of a slow store, so that requests for missing keys seldom reach it.
//!
//!     cargo run --package bloomline --example cache_guard

use std::collections::HashMap;

use bloomline::{Filter, Result};

/// The map stands for a database.
struct GuardedStore {
    rows: HashMap<u64, String>,
    guard: Filter,
    lookups: u64,
}

impl GuardedStore {
    /// The guard comes first, so that no row is ever stored without it.
    fn put(&mut self, id: u64, row: String) -> Result<()> {
        self.guard.insert(id)?;
        self.rows.insert(id, row);
        Ok(())
    }

    fn delete(&mut self, id: u64) {
        self.rows.remove(&id);
        self.guard.remove(id);
    }

    fn get(&mut self, id: u64) -> Option<&String> {
        if !self.guard.contains(id) {
            return None;
        }
        self.lookups += 1;
        self.rows.get(&id)
    }
}

fn main() -> Result<()> {
    const ROWS: u64 = 100_000;
    const REQUESTS: u64 = 10 * ROWS;
    let guard = Filter::new(ROWS, 0.01)?;
    let mut store = GuardedStore { rows: HashMap::new(), guard, lookups: 0 };
    for id in (0..REQUESTS).step_by(10) {
        store.put(id, format!("row {id}"))?;
    }
    store.delete(0);

    let found = (0..REQUESTS).filter(|&id| store.get(id).is_some()).count() as u64;
    let (saved, wasted) = (REQUESTS - store.lookups, store.lookups - found);
    println!("{REQUESTS} requests: {found} rows found, {saved} lookups saved, {wasted} wasted");
    assert_eq!(found, ROWS - 1, "the guard hides no row");
    assert!(wasted < (REQUESTS - found) / 100);
    Ok(())
}
