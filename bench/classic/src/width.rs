//! Guava's and DCSO's files over unlike inputs, each job against a fixed `classic` filter.

use std::fs::{self, File};
use std::hint::black_box;

use bloomline::{Filter, Layout};
use bloomline_compat::{dcso, guava};
use harness::shell::{command, lines_printed, run, scratch};
use harness::{best_of, header, keys, seconds};

use crate::{ROUNDS, files};

#[derive(Clone, Copy)]
struct Case {
    keys: u64,
    /// Lookups of each kind.
    queries: u64,
    rate: f64,
    key: fn(u64, &mut Vec<u8>),
    codec: guava::Codec,
}

const PLAIN: Case = Case {
    keys: 1_000_000,
    queries: 1_000_000,
    rate: 0.01,
    key: keys::address,
    codec: guava::Codec::Utf8,
};
const CASES: [(&str, Case); 9] = [
    ("plain", PLAIN),
    ("1,000 keys", Case { keys: 1000, ..PLAIN }),
    ("10M keys", Case { keys: 10_000_000, ..PLAIN }),
    ("4-byte keys", Case { key: short, ..PLAIN }),
    ("2 KB keys", Case { keys: 20_000, queries: 20_000, key: long, ..PLAIN }),
    ("10%", Case { rate: 0.1, ..PLAIN }),
    ("1e-9", Case { rate: 1e-9, ..PLAIN }),
    ("`utf16`", Case { codec: guava::Codec::Utf16, ..PLAIN }),
    ("`long`", Case { codec: guava::Codec::Long, key: number, ..PLAIN }),
];

fn short(number: u64, out: &mut Vec<u8>) {
    out.extend([0, 6, 12, 18].map(|shift| b'0' + (number >> shift) as u8 % 64));
}

fn long(number: u64, out: &mut Vec<u8>) {
    (0..30).for_each(|part| keys::url(30 * number + part, out));
}

fn number(number: u64, out: &mut Vec<u8>) {
    out.extend((keys::integer(number) >> 14).to_string().bytes());
}

/// Seconds for [`LIBRARY_JOBS`]. The three kinds of filter share method names, but no trait.
macro_rules! library_jobs {
    ($lists:expr, $new:expr, $write:expr, $read:expr) => {{
        let [members, hits, misses]: &[Vec<&[u8]>; 3] = $lists;
        let (mut filter, mut single, mut answers) = ($new, $new, vec![false; hits.len()]);
        let some = &members[..members.len().min(hits.len())];
        let insert = seconds(|| _ = filter.insert_many(members).unwrap());
        let hit = seconds(|| filter.contains_many(hits, &mut answers));
        assert!(!answers.contains(&false), "a member was missed");
        let miss = seconds(|| filter.contains_many(misses, &mut answers));
        assert!(answers.iter().filter(|&&answer| answer).count() < answers.len() / 8);
        [
            insert / members.len() as f64,
            hit / hits.len() as f64,
            miss / misses.len() as f64,
            seconds(|| some.iter().for_each(|key| _ = single.insert(key).unwrap()))
                / some.len() as f64,
            seconds(|| assert!(hits.iter().all(|key| filter.contains(key)))) / hits.len() as f64,
            seconds(|| _ = black_box($read(&$write(&filter)[..]).unwrap())) / members.len() as f64,
        ]
    }};
}
const LIBRARY_JOBS: [&str; 6] =
    ["Insert", "Hits", "Misses", "One insert a call", "One hit a call", "Write and read"];

fn written<F: bloomline_compat::file::Format>(
    filter: &bloomline_compat::file::Filter<F>,
) -> Vec<u8> {
    let mut file = Vec::new();
    filter.write(&mut file).unwrap();
    file
}

impl Case {
    /// The members, the hits and the misses.
    fn lists(self) -> [Vec<u8>; 3] {
        [
            keys::lines(0..self.keys, self.key),
            keys::lines((0..self.queries).map(|at| keys::integer(at) % self.keys), self.key),
            keys::lines(self.keys..self.keys + self.queries, self.key),
        ]
    }

    /// The codecs are Guava's alone.
    fn formats(self) -> &'static [&'static str] {
        if self.codec == PLAIN.codec { &["Guava", "DCSO"] } else { &["Guava"] }
    }

    fn through_rust(self, name: &str) {
        let text = self.lists();
        let lists = text.each_ref().map(|text| keys::split(text));
        let Self { keys, rate, codec, .. } = self;
        let classic =
            Filter::builder().capacity(keys).rate(rate).layout(Layout::Classic).fixed(true);
        let mut best = [[f64::INFINITY; 6]; 3];
        for _ in 0..ROUNDS {
            let times = [
                library_jobs!(
                    &lists,
                    classic.clone().build().unwrap(),
                    Filter::to_bytes,
                    Filter::from_bytes
                ),
                library_jobs!(
                    &lists,
                    guava::Filter::new(codec, keys, rate).unwrap(),
                    written,
                    |file| guava::Filter::read(codec, file)
                ),
                library_jobs!(
                    &lists,
                    dcso::Filter::new(dcso::Bytes, keys, rate).unwrap(),
                    written,
                    |file| dcso::Filter::read(dcso::Bytes, file)
                ),
            ];
            for (best, time) in best.as_flattened_mut().iter_mut().zip(times.as_flattened()) {
                *best = best.min(time * 1e9);
            }
        }
        for (format, times) in self.formats().iter().zip(&best[1..]) {
            println!("| {name} | {format} | {} |", cells(times, &best[0]));
        }
    }

    fn through_commands(self, name: &str) {
        for (list, text) in ["members", "hits", "misses"].into_iter().zip(self.lists()) {
            fs::write(scratch().join(format!("width.{list}")), text).unwrap();
        }
        let guava = format!("width.guava --format guava --codec {}", self.codec);
        let filters = ["width.bloom", &guava, "width.dcso --format dcso"];
        let (sized, rate) = (format!("-n {}", self.keys), self.rate);
        let mut times = [const { Vec::new() }; 3];
        for (job, lines) in [
            (format!("build --force -p {rate} width.members"), self.keys),
            (format!("build --force -p {rate} {sized} width.members"), self.keys),
            ("check width.hits".to_owned(), self.queries),
            ("check width.misses".to_owned(), self.queries),
        ] {
            let mut commands = filters.map(|filter| {
                let is_own = job.starts_with("build") && filter == filters[0];
                let layout = if is_own { " --layout classic --fixed" } else { "" };
                let line = job.replacen(' ', &format!(" {filter}{layout} "), 1);
                let mut command = command(&format!("bloomline {line}"));
                command.stderr(std::process::Stdio::null());
                command
            });
            let [own, guava, dcso] = &mut commands;
            let best =
                best_of(ROUNDS, &mut [&mut || run(own), &mut || run(guava), &mut || run(dcso)]);
            times.iter_mut().zip(best).for_each(|(all, best)| all.push(best * 1e9 / lines as f64));
        }
        for filter in filters {
            let mut check = command(&format!("bloomline check {filter} width.hits"));
            assert_eq!(lines_printed(&mut check) as u64, self.queries, "a member was missed");
        }
        for (&format, ours) in self.formats().iter().zip(&times[1..]) {
            let theirs = match format {
                "Guava" => files::might_contain(self.codec, "width.guava", "width.misses").0,
                _ => seconds(|| {
                    let misses = File::open(scratch().join("width.misses")).unwrap();
                    run(command("bloom check width.dcso").stdin(misses));
                }),
            };
            let peer = cells(&[theirs * 1e9 / self.queries as f64], &ours[3..]);
            println!("| {name} | {format} | {} | {peer} |", cells(ours, &times[0]));
        }
    }
}

fn cells(times: &[f64], plain: &[f64]) -> String {
    let cell = |(&time, plain): (&f64, &f64)| {
        format!("{time:.*} ({:.1})", usize::from(time < 10.0), time / plain)
    };
    times.iter().zip(plain).map(cell).collect::<Vec<_>>().join(" | ")
}

pub(crate) fn race_library() {
    let columns = [&["Case", "Format"][..], &LIBRARY_JOBS].concat();
    header("Through Rust: ns a key (and that over the time of `classic`)", &columns);
    CASES.into_iter().for_each(|(name, case)| case.through_rust(name));
}

pub(crate) fn race_commands() {
    let columns = [
        "Case",
        "Format",
        "`build`",
        "`build -n`",
        "Hits",
        "Misses",
        "The peer's misses (over ours)",
    ];
    header("Whole commands: ns a line (and that over the time of `classic`)", &columns);
    CASES.into_iter().for_each(|(name, case)| case.through_commands(name));
}
