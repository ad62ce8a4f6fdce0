//! The command line.

use std::fs;

use bloomline::KeyRule;
use harness::shell::{command, output, run, scratch};
use harness::{header, seconds};

use crate::cases::{Feature, Input};

/// The members and the strangers for a rule. Lists are kept between runs.
fn lists(input: Input, rule: KeyRule) -> [String; 2] {
    let shape = match rule {
        KeyRule::Text | KeyRule::Word => KeyRule::Exact,
        _ => rule,
    };
    [0, input.keys].map(|start| {
        let name = format!("width-{shape}-{:?}-{}-{start}.txt", input.form, input.keys);
        if !scratch().join(&name).exists() {
            let text = input.lines(shape, start..start + input.keys);
            fs::write(scratch().join("partial"), text).unwrap();
            fs::rename(scratch().join("partial"), scratch().join(&name)).unwrap();
        }
        name
    })
}

fn bloomline(arguments: &str) -> f64 {
    seconds(|| run(&mut command(&format!("bloomline {arguments}"))))
}

fn count(arguments: &str) -> u64 {
    let printed = output(&mut command(&format!("bloomline {arguments} -c")));
    String::from_utf8(printed).unwrap().trim().parse().unwrap()
}

/// Takes keys out as `calls` does, from the start of the list, and returns how many.
fn except(input: Input) -> u64 {
    let (removed, allowed) = (input.keys / 100, input.keys / 1000);
    for (verb, numbers) in [("remove", 0..removed), ("allow", removed..removed + allowed)] {
        fs::write(scratch().join("partial"), input.lines(KeyRule::Exact, numbers)).unwrap();
        bloomline(&format!("{verb} width.bloom partial"));
    }
    removed + allowed
}

pub(crate) fn race(input: Input) {
    let columns = ["`build`", "`check` members", "`check` strangers", "`dedupe`"];
    header(
        "The command line, ms",
        &[&[input.name], &columns[..], &["Rate", "Bits a key"]].concat(),
    );
    let features = input.features();
    let mut best = vec![[f64::INFINITY; 4]; features.len()];
    let mut results = Vec::new();
    for round in 0..(20_000 / input.keys).max(2) {
        for (&feature, best) in features.iter().zip(&mut best) {
            let ([members, strangers], options) =
                (lists(input, feature.rule()), feature.options(input));
            let built = bloomline(&format!("build width.bloom {members} --force {options}"));
            let excepted = if feature == Feature::Exceptions { except(input) } else { 0 };
            let checks = [&members, &strangers].map(|list| format!("check width.bloom {list}"));
            let deduped = match feature {
                Feature::Layout(_) if feature != crate::cases::PLAIN => f64::INFINITY,
                Feature::Exceptions => f64::INFINITY,
                _ => {
                    let options = options.replace(" --layout blocked", "");
                    bloomline(&format!("dedupe {members} {options}"))
                }
            };
            let times = [built, bloomline(&checks[0]), bloomline(&checks[1]), deduped];
            *best = std::array::from_fn(|at| best[at].min(times[at]));
            if round == 0 {
                assert_eq!(count(&checks[0]), input.keys - excepted, "a member was missed");
                let bytes = fs::metadata(scratch().join("width.bloom")).unwrap().len();
                let per_key = |total: u64| total as f64 / input.keys as f64;
                results.push((per_key(count(&checks[1]) * 100), per_key(bytes * 8)));
            }
        }
    }
    for ((feature, best), (percent, bits)) in features.iter().zip(best).zip(results) {
        let ms = |time: f64| match time {
            f64::INFINITY => String::new(),
            _ => format!("{:.*}", usize::from(time < 0.02), time * 1e3),
        };
        println!(
            "| {} | {} | {percent:.2}% | {bits:.1} |",
            feature.name(),
            best.map(ms).join(" | ")
        );
    }
}
