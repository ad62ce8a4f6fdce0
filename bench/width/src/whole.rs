//! Calls that take a whole filter or list, through Rust.

use std::fs::{self, File};
use std::io::Write;

use bloomline::{Filter, Layout, View};
use harness::shell::scratch;
use harness::{best_of, header};

use crate::cases::Input;

pub(crate) fn race(input: Input) {
    let columns = ["Build", "Save", "bare write", "Open", "bare read", "View one key", "Merge"];
    header("Rust, ms", &[&[input.name], &columns[..], &["Remove 1%", "MB"]].concat());
    let (keys, [path, bare]) = (Vec::from_iter(0..input.keys), ["f", "bare"].map(in_scratch));
    for &layout in Layout::ALL {
        let build = || Filter::builder().layout(layout).rate(input.rate).build_from(&keys).unwrap();
        let mut filter = None;
        let built = best_of(rounds(input), &mut [&mut || filter = Some(build())])[0];
        let mut filter = filter.unwrap();
        let bytes = filter.to_bytes();
        let times = best_of(
            rounds(input).max(2),
            &mut [
                &mut || filter.save(&path).unwrap(),
                &mut || {
                    let mut file = File::create(&bare).unwrap();
                    file.write_all(&bytes).and_then(|()| file.sync_all()).unwrap();
                },
                &mut || assert!(Filter::open(&path).unwrap().contains(0)),
                &mut || assert_eq!(fs::read(&bare).unwrap().len(), bytes.len()),
                &mut || assert!(View::open(&path).unwrap().contains(0).unwrap()),
                &mut || assert_eq!(filter.union(&filter).is_ok(), layout != Layout::Compact),
            ],
        );
        let removed = harness::seconds(|| {
            (0..input.keys / 100).for_each(|key| assert!(filter.remove(key)));
        });
        let mut cells = Vec::from_iter([&[built], &times[..], &[removed]].concat().iter().map(ms));
        if layout == Layout::Compact {
            cells[6].clear();
        }
        println!("| `{layout}` | {} | {:.3} |", cells.join(" | "), bytes.len() as f64 / 1e6);
    }
}

fn in_scratch(name: &str) -> std::path::PathBuf {
    scratch().join(format!("width-{name}"))
}

fn rounds(input: Input) -> usize {
    (20_000_000 / input.keys).clamp(1, 20) as usize
}

fn ms(seconds: &f64) -> String {
    let digits = if *seconds < 0.01 { 3 } else { 0 };
    format!("{:.digits$}", seconds * 1e3)
}
