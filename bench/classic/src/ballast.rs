//! A full filter in a second: random bits, as dense as so many keys would leave them.

use harness::keys::integer;

pub(crate) fn words(bits: u64, hashes: u32, keys: u64) -> impl Iterator<Item = u64> {
    const PLACES: u64 = 10;
    let density = 1.0 - (-(keys as f64) * f64::from(hashes) / bits as f64).exp();
    let fraction = (density * f64::from(1 << PLACES)) as u64;
    // From the fraction's last binary place up, OR adds half of what is clear and AND halves.
    (0..bits.div_ceil(64)).map(move |word| {
        (0..PLACES).fold(0, |bits, place| {
            let random = integer(word * PLACES + place);
            if fraction >> place & 1 == 1 { bits | random } else { bits & random }
        })
    })
}
