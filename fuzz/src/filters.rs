//! Stored filters. Whatever loads must also work: answer alike in batches, and find what it takes.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use bloomline::{Filter, KeyRule, Layout, View};
use bloomline_compat::file::{self, Format};
use bloomline_compat::redisbloom::{Chain, Header, Reserve};
use bloomline_compat::{dcso, guava};
use tempfile::{NamedTempFile, TempPath};

static KEYS: LazyLock<Vec<String>> =
    LazyLock::new(|| (0..40).map(|n| format!("{n}@example.org")).collect());

/// The first byte picks a valid sample, and each three after it set one of its bytes, or past its
/// end cut it. Picking no sample gives the input itself.
fn edited(samples: &[Vec<u8>], input: &[u8]) -> Vec<u8> {
    let Some((&pick, edits)) = input.split_first() else { return Vec::new() };
    let Some(mut bytes) = samples.get(usize::from(pick) % (samples.len() + 1)).cloned() else {
        return edits.to_vec();
    };
    for &[low, high, value] in edits.as_chunks().0 {
        match bytes.get_mut(usize::from(u16::from_le_bytes([low, high])) % 4096) {
            Some(byte) => *byte = value,
            None if high == 255 => bytes.truncate(low.into()),
            None => {}
        }
    }
    bytes
}

pub(crate) fn file(input: &[u8]) {
    static SAMPLES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
        let layouts = Layout::ALL.iter().map(|&layout| Filter::builder().layout(layout));
        let window = Filter::builder().capacity(20).window(Duration::from_secs(60));
        let window = window.clock(|| SystemTime::UNIX_EPOCH);
        let builders = layouts.chain([window, Filter::builder().keys(KeyRule::Mail).capacity(20)]);
        let mut filters: Vec<_> =
            builders.map(|builder| builder.build_from(&KEYS[..20]).unwrap()).collect();
        filters.push(
            Filter::builder().layout(Layout::Compact).build_from(&Vec::from_iter(0..2500)).unwrap(),
        );
        for filter in &mut filters {
            let _ = filter.insert_many(&["a.example", "b.example", "c.example"]);
            filter.remove(&KEYS[0]);
            filter.allow(&KEYS[1]);
        }
        filters.iter().map(Filter::to_bytes).collect()
    });
    static PATH: LazyLock<TempPath> =
        LazyLock::new(|| NamedTempFile::new().unwrap().into_temp_path());
    let bytes = edited(&SAMPLES, input);
    let Ok(mut filter) = Filter::from_bytes(&bytes) else { return };
    // Without truncating first, which would make the file system sync.
    let mut file = File::options().write(true).open(&*PATH).unwrap();
    file.write_all(&bytes).and_then(|()| file.set_len(bytes.len() as u64)).unwrap();
    let view = View::open(&*PATH).expect("what loads can be viewed");
    // It may find more: only checksums show that the removed keys are still in order.
    for key in &KEYS[..4] {
        let is_found = view.contains(key).unwrap();
        assert!(is_found || !filter.contains(key) || filter.window().is_some());
    }
    let mut answers = vec![false; KEYS.len()];
    filter.contains_many(&KEYS, &mut answers);
    assert!(filter.window().is_some() || KEYS.iter().map(|key| filter.contains(key)).eq(answers));
    filter.stats();
    let _ = filter.decrement(&KEYS[2]);
    // A plan may call for gigabytes at the next add, which is slow and no fault.
    if filter.capacity() < 10_000
        && filter.insert_many(&KEYS[20..]).is_ok()
        && filter.window().is_none()
    {
        assert!(KEYS[20..].iter().all(|key| filter.contains(key)));
    }
    if filter.len_bytes() < 1 << 20 {
        Filter::from_bytes(&filter.to_bytes()).expect("what was loaded can be saved and loaded");
    }
}

pub(crate) fn foreign(input: &[u8]) {
    fn load<F: Format>(codec: F::Codec, input: &[u8]) {
        let (mut sample, mut bytes) =
            (file::Filter::<F>::new(codec, 30, 0.01).unwrap(), Vec::new());
        sample.insert_many(&KEYS[..20]).unwrap();
        sample.write(&mut bytes).unwrap();
        let Ok(mut filter) = file::Filter::<F>::read(codec, &edited(&[bytes], input)[..]) else {
            return;
        };
        let mut answers = vec![false; KEYS.len()];
        filter.contains_many(&KEYS, &mut answers);
        assert!(KEYS.iter().map(|key| filter.contains(key)).eq(answers));
        let _ = filter.clone().union_with(&sample);
        if filter.insert_many(&KEYS[20..25]).is_ok() {
            assert!(KEYS[20..25].iter().all(|key| filter.contains(key)));
        }
    }
    load::<guava::Guava>(guava::Codec::Utf8, input);
    load::<dcso::Dcso>(dcso::Bytes, input);
}

/// The input is both a filter to ask, and keys to make one from.
pub(crate) fn leveldb(input: &[u8]) {
    KEYS[..4].iter().for_each(|key| _ = bloomline_leveldb::may_match(key.as_bytes(), input));
    let Some((&bits_per_key, text)) = input.split_first() else { return };
    let keys: Vec<&[u8]> = text.split(|byte| byte % 8 == 0).collect();
    let filter = bloomline_leveldb::Policy::new(u32::from(bits_per_key % 20)).create(&keys);
    assert!(keys.iter().all(|key| bloomline_leveldb::may_match(key, &filter)));
}

/// A `BF.LOADCHUNK` header from the first half of the input, and chunks from the second.
pub(crate) fn chunks(input: &[u8]) {
    static SAMPLES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
        let sample = |(capacity, expansion)| {
            let mut chain: Chain =
                Chain::new(Reserve { capacity, rate: 0.01, expansion, scaling: expansion > 0 })
                    .unwrap();
            KEYS[..20].iter().for_each(|key| _ = chain.add(key.as_bytes()).unwrap());
            chain.header().encode()
        };
        [(4, 2), (30, 0)].map(sample).into()
    });
    let (header, chunks) = input.split_at(input.len() / 2);
    let Ok(header) = Header::decode(&edited(&SAMPLES, header)) else { return };
    let Ok(mut chain): Result<Chain, _> = Chain::from_header(&header) else { return };
    for (iterator, bytes) in chunks.chunks(24).filter_map(<[u8]>::split_first_chunk) {
        let iterator = u64::from_le_bytes(*iterator);
        if chain.load_chunk(iterator, bytes).is_ok() {
            chain.chunk(iterator, 64);
        }
    }
    if chain.add_many(&KEYS[20..], &mut [false; 20]).is_ok() {
        assert!(KEYS[20..].iter().all(|key| chain.contains(key.as_bytes())));
    }
    Header::decode(&chain.header().encode()).expect("what was loaded can be dumped and loaded");
}
