//! `plan`, `build`, `add`, `check` and `info`.

use crate::support::{Sandbox, addresses};

#[test]
fn every_word_of_a_real_dictionary_is_found() {
    let (dir, words) = (Sandbox::new(), "/usr/share/dict/american-english-insane");
    dir.run(&format!("build words.bloom {words}")).ok();
    assert!(dir.run(&format!("check words.bloom {words}")).stdout == std::fs::read(words).unwrap());
}

#[test]
fn check_exits_as_grep_does() {
    let dir = Sandbox::new();
    dir.feed("build f -p 1e-9", "a\nb\n").ok();
    assert_eq!(dir.feed("check f", "b\nx\na\n").ok(), "b\na\n");
    assert_eq!(dir.feed("check f -v", "b\nx\na\n").ok(), "x\n");
    assert_eq!(dir.feed("check f -c", "b\nx\na\n").ok(), "2\n");
    assert_eq!(dir.feed("check f -c", "x\n").exits(1), "0\n");
    assert_eq!(dir.run("check f -k x -k a").ok(), "a\n");
    assert_eq!(dir.run("check f -q -k a").ok(), "");
    assert_eq!(dir.run("check f -q -k x").exits(1), "");
    dir.run("check missing -k a").fails("missing: No such file");
    dir.run("check f missing.txt").fails("missing.txt: No such file");
}

#[test]
fn a_repeated_list_gives_about_the_same_size() {
    let (dir, list) = (Sandbox::new(), addresses(0..200_000));
    dir.feed("build once", &list).ok();
    dir.feed("build often --fixed", list.repeat(10)).ok();
    let (once, often) = (dir.info("once"), dir.info("often"));
    assert_eq!(once["capacity"], 200_000);
    assert!((199_500..202_000).contains(&often["capacity"].as_u64().unwrap()), "{often}");
    assert_eq!((&once["layers"], &often["layers"]), (&1.into(), &1.into()));
}

#[test]
fn an_empty_list_builds_an_empty_filter_that_takes_adds() {
    let dir = Sandbox::new();
    dir.run("build f").ok();
    dir.feed("check f", addresses(0..1000)).exits(1);
    dir.feed("add f", addresses(0..1000)).ok();
    assert_eq!(dir.feed("check f -c", addresses(0..1000)).ok(), "1000\n");
}

#[test]
fn a_full_fixed_filter_refuses_by_line_and_stays_as_it_was() {
    let dir = Sandbox::new();
    dir.feed("build f -n 100 -p 1e-9 --fixed", addresses(0..90)).ok();
    let before = dir.read("f");
    dir.write("more.txt", addresses(80..120));
    dir.run("add f more.txt")
        .fails("more.txt:21: \"user100@example.org\": the filter is full at 100");
    assert!(dir.read("f") == before);
}

#[test]
fn the_bytes_do_not_depend_on_the_cpu_or_on_how_the_input_came() {
    let dir = Sandbox::new();
    dir.write("list", addresses(0..150_000));
    let script = "bloomline build a list -n 1000 -p 0.2 &&
        cat list | BLOOMLINE_SIMD=scalar taskset 1 bloomline build b -n 1000 -p 0.2 && cmp a b";
    dir.shell(script).ok();
}

#[test]
fn info_reports_the_settings_and_the_state() {
    let dir = Sandbox::new();
    dir.feed("build f -n 10k -p 0.1% --seed 7", addresses(0..30_000)).ok();
    let info = dir.info("f");
    assert_eq!((&info["capacity"], &info["rate"]), (&10_000.into(), &0.001.into()));
    assert_eq!(
        (&info["layout"], &info["layers"], &info["seed"]),
        (&"blocked".into(), &3.into(), &7.into())
    );
    assert!((29_900..=30_000).contains(&info["estimated_keys"].as_u64().unwrap()));
    assert!((0.0005..0.001).contains(&info["estimated_rate"].as_f64().unwrap()));
    assert!(dir.read("f").len().abs_diff(info["bytes"].as_u64().unwrap() as usize) < 1000);
    assert!(dir.run("info f").ok().contains("rate            0.1%\n"));
}

#[test]
fn plan_gives_the_size_that_build_then_uses() {
    let dir = Sandbox::new();
    let plan: serde_json::Value =
        serde_json::from_str(&dir.run("plan -n 250k -p 1e-4 --json").ok()).unwrap();
    dir.write("list", addresses(0..250_000));
    for planned in plan["layouts"].as_array().unwrap() {
        let layout = planned["layout"].as_str().unwrap();
        dir.run(&format!("build f list --force -n 250k -p 1e-4 --layout {layout}")).ok();
        let [built, planned] = [&dir.info("f"), planned].map(|of| of["bytes"].as_u64().unwrap());
        // A compact filter's size varies a little with its keys.
        assert!(built.abs_diff(planned) <= if layout == "compact" { 512 } else { 0 }, "{layout}");
    }
    assert!(dir.run("plan -n 1e10").ok().contains("12.8"));
}

#[test]
fn a_bad_number_is_refused_with_its_argument_and_range() {
    let dir = Sandbox::new();
    for rate in ["0", "1", "2", "-0.1", "NaN", "1000"] {
        dir.run(&format!("build f -p {rate}")).fails("the rate must be above 0 and below 1");
    }
    for capacity in ["0", "0.01", "-5", "9223372036854775808"] {
        dir.run(&format!("plan -n {capacity}")).fails("the capacity must be a whole number from 1");
    }
    dir.run("plan -n 1B -p 1e-12").fails("64-bit hash");
    dir.shell("ulimit -v 1000000; bloomline build f -n 10B")
        .fails("out of memory: the filter needs 128");
    assert!(dir.names().is_empty());
}

#[test]
fn a_small_build_fits_a_limit_on_memory() {
    let dir = Sandbox::new();
    dir.write("list", addresses(0..70_000));
    dir.shell("ulimit -v 200000; MALLOC_ARENA_MAX=1 bloomline build f list").ok();
    assert_eq!(dir.run("check f list -c").ok(), "70000\n");
}

#[test]
fn completions_know_the_commands_and_their_values() {
    let script = Sandbox::new().run("completions bash").ok();
    assert!(script.contains("dedupe") && script.contains("counting"));
}

#[test]
fn the_manual_page_formats_cleanly_and_has_every_option() {
    let dir = Sandbox::new();
    let ran = dir.shell("bloomline man | groff -man -ww -Tascii -P-cbou");
    assert_eq!(ran.stderr, "");
    let page = ran.ok();
    for part in
        ["\nDEDUPE\n", "<OUT> <FILTER>...", "--if-needed", "bloomline verify download.bloom"]
    {
        assert!(page.contains(part), "no {part:?} in {page}");
    }
}
