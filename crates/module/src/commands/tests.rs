//! The commands on a key that no server holds.

use bloomline::engine::Memory;

use super::reply::{HALF_LOADED, NOT_FOUND};
use super::*;

#[derive(Default)]
struct Slot {
    filter: Option<Filter<Memory>>,
    defaults: Reserve,
}

impl Key for Slot {
    type Bits = Memory;

    fn filter(&mut self) -> Result<Option<&mut Filter<Memory>>> {
        Ok(self.filter.as_mut())
    }

    fn store(&mut self, filter: Filter<Memory>) {
        self.filter = Some(filter);
    }

    fn defaults(&self) -> Reserve {
        self.defaults
    }

    fn has_room(&self, _: u64) -> bool {
        true
    }
}

impl Slot {
    fn call(&mut self, command: Command, words: &[impl AsRef<[u8]>]) -> Result<Reply<'_>> {
        command.run(self, words, &mut Changes { created: None, written: None })
    }

    fn say(&mut self, command: Command, line: &str) -> Result<Reply<'_>> {
        self.call(command, &line.split_whitespace().collect::<Vec<_>>())
    }

    fn load(&mut self, iterator: i64, chunk: &[u8]) -> Result<Reply<'_>> {
        self.call(Command::LoadChunk, &[iterator.to_string().as_bytes(), chunk])
    }

    fn scan(&mut self, iterator: i64) -> (i64, Vec<u8>) {
        match self.say(Command::ScanDump, &iterator.to_string()) {
            Ok(Reply::Chunk(next, chunk)) => (next as i64, chunk.into()),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_bad_argument_is_named_and_creates_nothing() {
    use Command::{Insert, Reserve};
    use Refusal::{Arity, Bare, Err};
    let rate_range = Err("error rate must be in the range (0.000000, 1.000000)");
    let capacity_range = Err("capacity must be in the range [1, 1073741824]");
    for (command, line, refusal) in [
        (Reserve, "NaN 10", Err("bad error rate")),
        (Reserve, "1 10", rate_range),
        (Reserve, "-0.1 10", rate_range),
        (Reserve, "1000 0.01", rate_range),
        (Reserve, "0.1 1.5", Err("bad capacity")),
        (Reserve, "0.1 9223372036854775808", Err("bad capacity")),
        (Reserve, "0.1 -1", capacity_range),
        (Reserve, "0.1 1073741825", capacity_range),
        (Reserve, "0.1 10 expansion x", Err("bad expansion")),
        (Reserve, "5e-324 10", Err("could not create filter")),
        (Insert, "CAPACITY 0 ITEMS a", Bare("Bad capacity")),
        (Insert, "EXPANSION -1 ITEMS a", Bare("Bad expansion")),
        (Insert, "E 1 ITEMS a", Bare("Unknown argument received")),
        (Insert, "NONSCALING ERROR", Arity),
        (Insert, "NONSCALING ITEMS", Arity),
        (Insert, "CAPACITY 5", Arity),
        (Insert, "NOCREATE ITEMS a", NOT_FOUND),
        (Command::Info, "SIZE ITEMS", Arity),
        (Command::LoadChunk, "x y", Err("Second argument must be numeric")),
        (Command::LoadChunk, "9 y", NOT_FOUND),
    ] {
        let mut slot = Slot::default();
        assert_eq!(slot.say(command, line).err(), Some(refusal), "{line}");
        assert!(slot.filter.is_none(), "{line}");
    }
}

#[test]
fn insert_knows_options_by_their_first_letters_and_only_before_the_items() {
    let words = ["cap", "7", "err", "0.1", "ex", "3", "i", "NOCREATE", "ITEMS"];
    let reserve = Reserve { rate: 0.1, capacity: 7, expansion: 3, scaling: true };
    assert_eq!(options::insert(Reserve::default(), &words), Ok((Some(reserve), &words[7..])));
}

#[test]
fn any_bytes_are_an_item() {
    let items: [&[u8]; 4] = [b"", b"\0", b"\xff\r\n", &[b'x'; 70_000]];
    let mut slot = Slot::default();
    for (command, answer) in
        [(Command::ExistsMany, false), (Command::AddMany, true), (Command::ExistsMany, true)]
    {
        assert_eq!(slot.call(command, &items), Ok(Reply::Answers(vec![answer; 4], None)));
    }
}

#[test]
fn the_changes_say_how_far_a_command_got() {
    let reserve = Reserve { capacity: 2, expansion: 0, ..Reserve::default() };
    let mut slot = Slot { filter: None, defaults: reserve };
    for (items, created, written) in [
        (&["a"][..], Some(reserve), Some(Written::Items)),
        (&["a"], None, None),
        (&["a", "b", "c", "a"], None, Some(Written::Only(&["a", "b"][..]))),
        (&["a", "c"], None, None),
    ] {
        let mut changes = Changes::default();
        Command::AddMany.run(&mut slot, items, &mut changes).unwrap();
        assert_eq!(changes, Changes { created, written }, "{items:?}");
    }
}

#[test]
fn a_filter_answers_only_when_all_its_chunks_have_come_in_any_order() {
    let (mut from, mut to) = (Slot::default(), Slot::default());
    from.say(Command::Insert, "CAPACITY 2 ITEMS a b c").unwrap();
    let header = from.scan(0);
    let first = from.scan(header.0);
    let second = from.scan(first.0);
    for (iterator, chunk) in [header, second] {
        to.load(iterator, &chunk).unwrap();
        for command in [Command::Exists, Command::ExistsMany, Command::Add, Command::AddMany] {
            assert_eq!(to.say(command, "a"), Err(HALF_LOADED));
        }
    }
    to.load(first.0, &first.1).unwrap();
    assert_eq!(to.say(Command::ExistsMany, "a b c"), Ok(Reply::Answers(vec![true; 3], None)));
}

#[test]
fn a_filter_that_lacks_a_chunk_from_within_a_layer_does_not_answer() {
    let (mut from, mut to) = (Slot::default(), Slot::default());
    from.say(Command::Insert, "CAPACITY 13000000 ITEMS a").unwrap();
    let header = from.scan(0);
    let first = from.scan(header.0);
    for (iterator, chunk) in [header, from.scan(first.0)] {
        to.load(iterator, &chunk).unwrap();
    }
    assert_eq!(to.say(Command::Exists, "a"), Err(HALF_LOADED));
    to.load(first.0, &first.1).unwrap();
    assert_eq!(to.say(Command::Exists, "a"), Ok(Reply::Answer(true)));
}

#[test]
fn a_stale_chunk_takes_no_key_from_a_whole_filter() {
    let mut slot = Slot::default();
    slot.say(Command::Add, "a").unwrap();
    let (iterator, stale) = slot.scan(1);
    slot.say(Command::Add, "b").unwrap();
    assert_eq!(slot.load(iterator, &stale), Ok(Reply::Ok));
    assert_eq!(slot.say(Command::ExistsMany, "a b"), Ok(Reply::Answers(vec![true; 2], None)));
}

#[test]
fn a_chunk_that_does_not_fit_changes_nothing() {
    let mut slot = Slot::default();
    slot.say(Command::Add, "a").unwrap();
    let (header, bits) = (slot.scan(0), slot.scan(1));
    for (iterator, chunk, reason) in [
        (1, &header.1[..], "received bad data"),
        (0, b"", "received bad data"),
        (i64::MIN, b"x", "received bad data"),
        (i64::MAX, b"x", "invalid offset - no link found"),
        (bits.0 + 1, b"xx", "invalid chunk - Too big for current filter"),
    ] {
        assert_eq!(slot.load(iterator, chunk), Err(Refusal::Err(reason)));
    }
    assert_eq!(slot.scan(1), bits);
    for iterator in [bits.0, -1, i64::MIN, i64::MAX] {
        assert_eq!(slot.scan(iterator), (0, Vec::new()));
    }
}

#[test]
fn a_chain_that_runs_out_of_rate_refuses_and_keeps_its_keys() {
    let items: Vec<_> = (0..200).map(|number| number.to_string()).collect();
    let defaults = Reserve { rate: 1e-310, capacity: 1, expansion: 1, scaling: true };
    let mut slot = Slot { filter: None, defaults };
    let Ok(Reply::Answers(new, refusal)) = slot.call(Command::AddMany, &items) else { panic!() };
    assert_eq!(refusal, Some(Refusal::Err("problem inserting into filter")));
    let kept = Reply::Answers(vec![true; new.len()], None);
    assert_eq!(slot.call(Command::ExistsMany, &items[..new.len()]), Ok(kept));
}
