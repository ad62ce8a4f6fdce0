//! `spell`.

use crate::support::*;

fn with_words() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.feed("build w --keys word", "the\ncat\ndon't\nNaïve\nhoity-toity\nsat\n").ok();
    sandbox
}

#[test]
fn capitals_possessives_hyphens_numbers_and_locators_pass() {
    let prose = "THE Cat's cats-x.txt 'cat' cat’s _the_ cat-sat Hoity-toity don’t NAI\u{308}VE\n\
                 3rd 1,000 mp3 (www.qq.example/zz) <zz@qq> http://qq/zz?yy=xx e.g. sat.The\n";
    assert_eq!(with_words().feed("spell w", prose).ok(), "");
}

#[test]
fn a_typo_is_found_beside_any_of_them_and_placed_by_characters() {
    let prose = "naïve—caat\tcat-saat\r\n\nsat.Teh dgo's [tthe](http://qq.example) toity";
    let typos = ["1:7: caat", "1:16: saat", "3:5: Teh", "3:9: dgo's", "3:16: tthe", "3:41: toity"];
    let expected = typos.map(|typo| format!("standard input:{typo}\n")).concat();
    assert_eq!(with_words().feed("spell w", prose).exits(1), expected);
}

#[test]
fn lines_count_on_through_a_long_text_and_afresh_in_the_next() {
    let sandbox = with_words();
    sandbox.write("a", "the cat sat\n".repeat(100_000) + "the dgo\n");
    sandbox.write("b", "\ndgo\n");
    assert_eq!(sandbox.run("spell w a b").exits(1), "a:100001:5: dgo\nb:2:1: dgo\n");
}

#[test]
fn a_word_that_passed_for_its_surroundings_is_still_a_typo_elsewhere() {
    let prose = "the hoity-toity zz@qq cat\n".repeat(100_000) + "toity zz cat the cat sat\n";
    let expected = "standard input:100001:1: toity\nstandard input:100001:7: zz\n";
    assert_eq!(with_words().feed("spell w", prose).exits(1), expected);
}

#[test]
fn another_rule_or_encoding_is_refused() {
    let sandbox = with_words();
    sandbox.feed("spell w", b"the\n\nna\xefve\nthe\n").fails("standard input:3");
    sandbox.feed("spell w", "t\0e\0h\0\n\0").fails("UTF-16");
    sandbox.feed("build exact", "the\n").ok();
    sandbox.feed("spell exact", "The\n").fails("--keys word");
}
