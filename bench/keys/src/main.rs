//! `bench/run keys [LINES] [rules] [tables] [rate] [spell]`: what real keys cost.
//!
//! Lists are kept between runs; `prepare` makes them and times nothing.

mod lists;
mod spell;

use std::fs;
use std::io::{BufWriter, Write};

use harness::shell::{command, output, run, scratch};
use harness::{best_of, header, keys};

use self::lists::{MEMBERS, Writer};

/// One `check`. Cases that follow an `exact` one are compared with it.
struct Case {
    title: &'static str,
    rule: &'static str,
    members: (&'static str, Writer),
    queries: (&'static str, Writer),
    /// The option that picks the key, and the header.
    table: (&'static str, &'static str),
}

fn cases(part: &str) -> Vec<Case> {
    let addresses: (_, Writer) = ("addresses", keys::address);
    let scattered: (_, Writer) = ("scattered", lists::scattered);
    let (urls, blocklist): ((_, Writer), (_, Writer)) =
        (("urls", keys::url), ("blocklist", lists::blocklist));
    let lines =
        |title, rule, members, queries| Case { title, rule, members, queries, table: ("", "") };
    let table =
        |title, queries, table| Case { title, rule: "exact", members: addresses, queries, table };
    let column = (" --column email", "id,email,country\n");
    match part {
        "rules" => vec![
            lines("addresses", "exact", addresses, addresses),
            lines("addresses", "text", addresses, addresses),
            lines("addresses, with domains and ranges listed", "mail", blocklist, addresses),
            lines("senders", "exact", ("senders", lists::sender), ("senders", lists::sender)),
            lines("senders", "text", ("senders", lists::sender), ("senders", lists::sender)),
            lines(
                "senders, with domains and ranges listed",
                "mail",
                blocklist,
                ("senders", lists::sender),
            ),
            lines("scattered addresses", "exact", scattered, scattered),
            lines(
                "scattered addresses, with domains and ranges listed",
                "mail",
                ("scattered-blocklist", lists::scattered_blocklist),
                scattered,
            ),
            lines("IPv4 addresses", "exact", ("ips", lists::ip), ("ips", lists::ip)),
            lines(
                "IPv4 addresses, with ranges listed",
                "mail",
                ("ranges", lists::ip_blocklist),
                ("ips", lists::ip),
            ),
            lines("URLs", "exact", urls, urls),
            lines("URLs", "url", urls, urls),
            lines("links", "exact", ("links", lists::link), ("links", lists::link)),
            lines("links", "url", urls, ("links", lists::link)),
        ],
        _ => vec![
            lines("the keys alone, as lines", "exact", addresses, addresses),
            table("CSV, three columns", ("csv", lists::csv), column),
            table("CSV, three columns, all quoted", ("quoted", lists::quoted_csv), column),
            table("JSON Lines, three fields", ("json", lists::json), (" --field email", "")),
        ],
    }
}

/// Writes a list unless it is there, and returns its name.
fn list(name: String, header: &str, numbers: impl Iterator<Item = u64>, write: Writer) -> String {
    if !scratch().join(&name).exists() {
        let partial = scratch().join("keys-partial");
        let mut file = BufWriter::new(fs::File::create(&partial).unwrap());
        file.write_all(header.as_bytes()).unwrap();
        numbers.for_each(|number| file.write_all(&keys::lines([number], write)).unwrap());
        file.into_inner().unwrap().sync_all().unwrap();
        fs::rename(partial, scratch().join(&name)).unwrap();
    }
    name
}

fn build(rule: &str, rate: f64, (name, write): (&str, Writer)) -> String {
    // The numbers above the members are the domains and ranges of a blocklist.
    let groups = if rule == "mail" { lists::GROUPS } else { 0 };
    let members = list(format!("keys-{name}-members"), "", 0..MEMBERS + groups, write);
    let filter = format!("keys-{name}-{rule}-{rate}.bloom");
    run(&mut command(&format!(
        "bloomline build {filter} {members} --keys {rule} -p {rate} --force"
    )));
    filter
}

fn count(check: &str) -> u64 {
    String::from_utf8(output(&mut command(check))).unwrap().trim().parse().unwrap()
}

fn race(part: &str, len: u64, is_timed: bool) {
    let cases = cases(part);
    let check = |case: &Case| {
        let ((name, write), (option, header)) = (case.queries, case.table);
        let queries =
            list(format!("keys-{name}-{len}"), header, keys::queries(MEMBERS, len), write);
        let filter = build(case.rule, 0.01, case.members);
        (format!("bloomline check -c {filter} {queries}{option}"), filter, queries)
    };
    let checks: Vec<_> = cases.iter().map(check).collect();
    if !is_timed {
        return;
    }
    let mut counts = vec![0; checks.len()];
    let mut runners: Vec<_> = checks
        .iter()
        .zip(&mut counts)
        .map(|((check, ..), found)| move || *found = count(check))
        .collect();
    let times =
        best_of(5, &mut runners.iter_mut().map(|run| run as &mut dyn FnMut()).collect::<Vec<_>>());

    let columns =
        ["Lines", "Rule", "MB", "Seconds", "Times plain `exact`", "Rate", "Bits per entry"];
    header(&format!("`check -c` on {len} lines"), &columns);
    let members = (0..len).filter(|&place| keys::is_member(place)).count() as u64;
    let size = |name: &str| scratch().join(name).metadata().unwrap().len() as f64;
    let mut base = 0.0;
    for (((case, (_, filter, queries)), seconds), found) in
        cases.iter().zip(&checks).zip(times).zip(counts)
    {
        let rate = found.checked_sub(members).expect("members were missed") as f64
            / (len - members) as f64;
        assert!(rate < 0.0105, "{}: {rate} of strangers passed", case.title);
        if case.rule == "exact" && case.table.0.is_empty() {
            base = seconds;
        }
        let entries = MEMBERS + if case.rule == "mail" { lists::GROUPS } else { 0 };
        println!(
            "| {} | `{}` | {:.0} | {seconds:.3} | {:.2} | {:.2}% | {:.1} |",
            case.title,
            case.rule,
            size(queries) / 1e6,
            seconds / base,
            100.0 * rate,
            8.0 * size(filter) / entries as f64,
        );
    }
}

fn rate(len: u64) {
    header(
        &format!("Strangers that pass under `mail`, of {len}"),
        &["Query", "Asked for 1%", "Asked for 0.01%"],
    );
    let filters = [0.01, 0.0001].map(|rate| build("mail", rate, ("blocklist", lists::blocklist)));
    for (title, name, write) in lists::STRANGERS {
        let queries =
            list(format!("keys-strange-{name}-{len}"), "", 2 * MEMBERS..2 * MEMBERS + len, write);
        let share = |filter| {
            100.0 * count(&format!("bloomline check -c {filter} {queries}")) as f64 / len as f64
        };
        println!("| {title} | {:.3}% | {:.4}% |", share(&filters[0]), share(&filters[1]));
    }
}

fn main() {
    let len = harness::sizes(&[10_000_000])[0];
    let is_named = |part: &str| std::env::args().any(|argument| argument == part);
    let parts = ["rules", "tables", "rate", "spell"];
    let is_timed = !is_named("prepare");
    for part in parts.into_iter().filter(|part| is_named(part) || !parts.into_iter().any(is_named))
    {
        match part {
            "rate" if is_timed => rate(len / 5),
            "spell" if is_timed => spell::race(),
            "rules" | "tables" => race(part, len, is_timed),
            _ => {}
        }
    }
}
