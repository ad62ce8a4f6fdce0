//! Fuzz targets, for `fuzz/run`. Built plainly, it replays the inputs named on its command line.
#![cfg_attr(fuzzing, no_main)]

mod filters;
mod mail;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> =
    LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
        Ok("file") => filters::file,
        Ok("foreign") => filters::foreign,
        Ok("leveldb") => filters::leveldb,
        Ok("chunks") => filters::chunks,
        Ok("mail") => mail::mail,
        _ => panic!("FUZZ_TARGET must be file, foreign, leveldb, chunks or mail"),
    });

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));

#[cfg(not(fuzzing))]
fn main() -> std::io::Result<()> {
    std::env::args_os().skip(1).try_for_each(|path| std::fs::read(path).map(|input| TARGET(&input)))
}
