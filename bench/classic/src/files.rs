//! One file, read by bloomline and by the program whose format it has.

use std::fs::{self, File};

use bloomline_compat::Extent;
use bloomline_compat::dcso::{self, Dcso};
use bloomline_compat::file::{Filter, Format, Load};
use bloomline_compat::guava::{Codec, Guava};
use harness::shell::{command, output, run, scratch};
use harness::{best_of, header, keys, measured_rate};

use crate::{MEMBERS, QUERIES, RATE, ROUNDS, ballast, row};

const LIST: &str = "classic.txt";
const FILTER: &str = "classic.filter";

/// Saves a filter that is at its capacity.
fn full<F: Format>(codec: F::Codec, size: u64, rated: fn(Filter<F>) -> Filter<F>) -> Filter<F> {
    let shape = F::sized(size, RATE).unwrap();
    let mut file = shape.encode(Load { capacity: size, rate: RATE, count: size - MEMBERS });
    let words = ballast::words(shape.bits(), shape.hashes(), size - MEMBERS);
    words.for_each(|word| file.extend(word.to_le_bytes()));
    let mut filter = rated(Filter::read(codec, &file[..]).unwrap());
    filter.insert_many(&keys::split(&keys::lines(0..MEMBERS, keys::address))).unwrap();
    filter.write(File::create(scratch().join(FILTER)).unwrap()).unwrap();
    filter
}

/// Guava's best seconds for looking up every line of a list, and its hits.
pub(crate) fn might_contain(codec: Codec, filter: &str, list: &str) -> (f64, usize) {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/MightContain.java");
    let mut java = command("java -Xmx2g -cp /usr/share/java/guava.jar");
    let printed = output(java.args([source, &codec.to_string(), filter, list]));
    let (seconds, hits) = str::from_utf8(&printed).unwrap().trim().split_once(' ').unwrap();
    (seconds.parse().unwrap(), hits.parse().unwrap())
}

pub(crate) fn race_guava(sizes: &[u64]) {
    let columns = ["Job", "Keys", "bloomline", "Guava", "Ratio", "Rate, bits a key"];
    header("Against Guava, in ns a key", &columns);
    let text = keys::lines(keys::queries(MEMBERS, QUERIES), keys::address);
    fs::write(scratch().join(LIST), &text).unwrap();
    let (queries, mut answers) = (keys::split(&text), vec![false; QUERIES as usize]);
    for &size in sizes {
        let filter = full::<Guava>(Codec::Bytes, size, |filter| filter.with_rate(RATE).unwrap());
        let ours = best_of(ROUNDS, &mut [&mut || filter.contains_many(&queries, &mut answers)]);
        let (theirs, found) = might_contain(Codec::Bytes, FILTER, LIST);
        assert_eq!(found, answers.iter().filter(|&&answer| answer).count());
        let file = (measured_rate("bloomline", &answers), filter.bitmap().shape().bits());
        row("Look up addresses", size, &[ours[0], theirs], QUERIES, &[file]);
    }
}

pub(crate) fn race_dcso(sizes: &[u64]) {
    const LINES: u64 = 10_000_000;
    let columns = ["Job", "Keys", "bloomline", "bloom", "Ratio", "Rate, bits a key"];
    header("Against DCSO bloom, in ns a line for the whole command", &columns);
    let list = scratch().join(LIST);
    fs::write(&list, keys::lines(MEMBERS..MEMBERS + LINES, keys::address)).unwrap();
    let check = |program: &str| {
        let mut command = command(&format!("{program} {FILTER}"));
        command.stdin(File::open(&list).unwrap());
        command
    };
    let (ours, theirs) = ("bloomline check --format dcso", "bloom check");
    for &size in sizes {
        let bits = full::<Dcso>(dcso::Bytes, size, |filter| filter).bitmap().shape().bits();
        let printed = output(&mut check(ours));
        assert!(printed == output(&mut check(theirs)), "the two print different lines");
        let seconds =
            best_of(2, &mut [&mut || run(&mut check(ours)), &mut || run(&mut check(theirs))]);
        let rate = keys::split(&printed).len() as f64 / LINES as f64;
        row("Check 10M strangers", size, &seconds, LINES, &[(rate, bits)]);
    }
}
