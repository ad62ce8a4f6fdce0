//! Every feature, on inputs that nothing was tuned to:
//! bench/run width [calls|whole|commands]... [1k|10M|100M|4B|2KB|Cyrillic|10%|1e-9]...

mod calls;
mod cases;
mod commands;
mod whole;

use crate::cases::{INPUTS, Input};

/// A name, a race, and the inputs that it takes unless some are named.
type Part<'a> = (&'a str, fn(Input), &'a [&'a str]);

fn main() {
    println!("Instruction set: {}", bloomline::instruction_set());
    let parts: [Part<'_>; 3] = [
        // First, since a process that has been large starts others slowly. The scale race has the
        // command line at 100M keys.
        ("commands", commands::race, &["1k", "10M", "4B", "2KB", "Cyrillic", "10%", "1e-9"]),
        ("calls", calls::race, &INPUTS.map(|input| input.name)),
        ("whole", whole::race, &["1k", "100M"]),
    ];
    let named: Vec<String> = std::env::args().skip(1).collect();
    let is_named = |name: &str| named.iter().any(|named| named == name);
    let takes_all_parts = !parts.iter().any(|(name, ..)| is_named(name));
    let takes_usual_inputs = !INPUTS.iter().any(|input| is_named(input.name));
    for (part, race, usual) in parts {
        for input in INPUTS {
            let is_usual = takes_usual_inputs && usual.contains(&input.name);
            if (takes_all_parts || is_named(part)) && (is_usual || is_named(input.name)) {
                race(input);
            }
        }
    }
}
