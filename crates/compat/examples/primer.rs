//! The ten-slot filter of `docs/primer.md`, on the engine that runs the real ones.

use bloomline::engine::classic::{Scheme, contains, insert, positions};

/// A name's positions are the decimal digits of its Java `hashCode`.
struct Digits;

/// A number, and the place value of its next digit.
type Cursor = (u32, u32);

impl Scheme for Digits {
    type Cursor = Cursor;

    /// A hash has up to ten digits. A shorter one repeats its last, which changes nothing.
    fn hashes(&self) -> u32 {
        10
    }

    fn next(&self, (number, place): &mut Cursor) -> u64 {
        let digit = *number / *place % 10;
        *place = (*place / 10).max(1);
        digit.into()
    }
}

fn hash(name: &str) -> Cursor {
    let step = |hash: i32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    let number = name.encode_utf16().fold(0, step).unsigned_abs();
    (number, 10u32.pow(number.max(1).ilog10()))
}

fn main() {
    let mut slots = [0u8; 2];
    insert(&Digits, &mut slots, hash("Tom"));
    let set: Vec<_> = (0..10).filter(|slot| u16::from_le_bytes(slots) >> slot & 1 == 1).collect();
    println!("adding Tom ({}) sets {set:?}", hash("Tom").0);

    let ask = |slots: &[u8], name| {
        let answer = if contains(&Digits, slots, hash(name)) { "maybe" } else { "no" };
        println!("{name} ({}): {answer}", hash(name).0);
    };
    for name in ["Tom", "Jim", "Apple"] {
        ask(&slots, name);
    }

    println!("after clearing Jim's slots:");
    for (byte, mask) in positions(&Digits, hash("Jim")).map(Digits::locate) {
        slots[byte] &= !mask;
    }
    ask(&slots, "Tom");
}
