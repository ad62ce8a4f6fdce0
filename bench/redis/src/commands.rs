//! Each command with `--redis`, beside the same command on a file.

use harness::shell::{command, output, scratch};
use harness::{header, keys, seconds};
use test_servers::Launcher;

type Key = fn(u64, &mut Vec<u8>);

/// Each list's name, the numbers of its keys, and their form.
const LISTS: [(&str, std::ops::Range<u64>, Key); 8] = [
    ("1k", 0..1000, keys::address),
    ("50k", 0..50_000, keys::address),
    ("1M", 0..1_000_000, keys::address),
    ("10M", 0..10_000_000, keys::address),
    ("more", 1_000_000..2_000_000, keys::address),
    ("strangers", 2_000_000..3_000_000, keys::address),
    ("tiny", 0..1_000_000, keys::sized::<4>),
    ("long", 0..50_000, keys::sized::<2048>),
];

/// In order: a label, a shell line whose `F` is the filter, and the count that it must print.
const STEPS: [(&str, &str, Option<u64>); 26] = [
    ("`build`, 1M lines", "bloomline build F 1M -n 2M --force", None),
    ("`check`, all hits", "bloomline check F -c 1M", Some(1_000_000)),
    ("`check`, all misses", "bloomline check F -c strangers", None),
    ("`check`, AVX2 only", "BLOOMLINE_SIMD=avx2 bloomline check F -c 1M", Some(1_000_000)),
    ("`check`, 50,000 piped", "cat 50k | bloomline check F -c", Some(50_000)),
    ("`add`, 50,000 piped", "head -n 50000 more | bloomline add F", None),
    ("`add`, 1M lines", "bloomline add F more", None),
    ("`info`", "bloomline info F", None),
    ("`remove`, 50,000", "bloomline remove F 50k", None),
    ("`check`, after that", "bloomline check F -c 1M more", Some(1_950_000)),
    ("`rebuild`, after that", "bloomline rebuild F 1M --force", None),
    ("`allow`, 50,000", "bloomline allow F 50k", None),
    ("`build`, 1,000 lines", "bloomline build F 1k -n 1k --force", None),
    ("`check`, those", "bloomline check F -c 1k", Some(1000)),
    ("`build`, 10M lines", "bloomline build F 10M -n 10M --force", None),
    ("`check`, 1M of those", "bloomline check F -c 1M", Some(1_000_000)),
    ("`build`, 1M keys of 4 bytes", "bloomline build F tiny -n 1M --force", None),
    ("`check`, those", "bloomline check F -c tiny", Some(1_000_000)),
    ("`build`, 50,000 keys of 2 KB", "bloomline build F long -n 50k --force", None),
    ("`check`, those", "bloomline check F -c long", Some(50_000)),
    ("`build`, 1M at 10%", "bloomline build F 1M -n 1M -p 10% --force", None),
    ("`check`, those", "bloomline check F -c 1M", Some(1_000_000)),
    ("`build`, 1M at 1e-9", "bloomline build F more -n 1100k -p 1e-9 --force", None),
    ("`check`, those", "bloomline check F -c more", Some(1_000_000)),
    ("`dedupe`, 50,000 new", "bloomline dedupe 50k --state F | wc -l", Some(50_000)),
    ("`dedupe`, the same again", "bloomline dedupe 50k --state F | wc -l", Some(0)),
];

pub(crate) fn race() {
    std::fs::create_dir_all(scratch().join("lists")).unwrap();
    for (name, numbers, key) in LISTS {
        let path = scratch().join("lists").join(name);
        if !path.exists() {
            std::fs::write(path, keys::lines(numbers, key)).expect("room for a list");
        }
    }
    let (plain, module) =
        (Launcher::new().server(), Launcher::new().module(test_servers::our_module()).server());
    let filters = [
        "file".to_owned(),
        format!("java --format redisson --codec kryo5 --redis {}", plain.url()),
        format!("sharded --redis {}", plain.url()),
        format!("sharded --redis {}", module.url()),
    ];
    let title = "Commands, once each: ms, and the ratio to a file";
    header(title, &["Command", "File", "Redisson's", "Bitmaps", "`bf`"]);
    for (label, line, count) in STEPS {
        let times = filters.each_ref().map(|filter| {
            // Redisson's filter has no removals.
            if filter.starts_with("java")
                && (label.contains("after that") || line.ends_with("F 50k"))
            {
                return None;
            }
            let line = format!("cd lists && {}", line.replace(" F", &format!(" {filter}")));
            let mut printed = Vec::new();
            let time = seconds(|| printed = output(command("sh -c").arg(&line)));
            assert!(count.is_none_or(|count| printed == format!("{count}\n").as_bytes()), "{line}");
            Some(time * 1e3)
        });
        let file = times[0].unwrap();
        let cell = |time: f64| format!("{time:.0} ({:.1}x)", time / file);
        let cells: Vec<_> =
            times[1..].iter().map(|time| time.map(cell).unwrap_or_default()).collect();
        println!("| {label} | {file:.0} | {} |", cells.join(" | "));
    }
}
