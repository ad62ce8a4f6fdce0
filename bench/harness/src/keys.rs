//! Keys made from their number, so that hundreds of millions need not be stored.

/// A distinct, random-looking integer for each number.
pub fn integer(number: u64) -> u64 {
    let x = number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Appends `len` letters, which are distinct for distinct values below 26 to that power.
fn letters(mut value: u64, len: u64, out: &mut Vec<u8>) {
    out.extend((0..len).map(|_| {
        let letter = b'a' + (value % 26) as u8;
        value /= 26;
        letter
    }));
}

/// Appends a distinct address of 15 to 33 bytes, for numbers up to eight billion.
pub fn address(number: u64, out: &mut Vec<u8>) {
    const DOMAINS: [&str; 5] =
        ["mail.ru", "gmail.com", "example.org", "outlook.com", "company.co.uk"];
    let random = integer(number);
    letters(random >> 8, random % 13, out);
    letters(number, 7, out);
    out.push(b'@');
    out.extend_from_slice(DOMAINS[(random >> 40) as usize % DOMAINS.len()].as_bytes());
}

/// Appends a distinct URL of about 68 bytes.
pub fn url(number: u64, out: &mut Vec<u8>) {
    let random = integer(number);
    out.extend_from_slice(b"https://www.");
    letters(integer(random % 50_000), 5 + random % 50_000 % 9, out);
    out.extend_from_slice(b".com/");
    for part in 0..3 {
        letters(integer(random ^ part), 4 + (random >> (20 + 8 * part)) % 10, out);
        out.push(b'/');
    }
    letters(number, 7, out);
    out.extend_from_slice(b".html");
}

/// Appends a distinct key of `LEN` bytes, for numbers up to 14 million.
pub fn sized<const LEN: usize>(number: u64, out: &mut Vec<u8>) {
    const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    out.resize(out.len() + LEN - 4, b'x');
    out.extend((0..4).map(|place| DIGITS[(number / 62u64.pow(place) % 62) as usize]));
}

/// Whether the query at a place is for a member. Half are, in no order that a CPU can predict.
pub fn is_member(place: u64) -> bool {
    integer(place) & 1 == 0
}

/// The numbers of `len` queries to a filter of the numbers below `members`.
pub fn queries(members: u64, len: u64) -> impl Iterator<Item = u64> {
    (0..len).map(move |at| if is_member(at) { integer(!at) % members } else { members + at })
}

/// Text keys end to end, each followed by a line feed, as they would be after reading a file.
pub fn lines(numbers: impl IntoIterator<Item = u64>, key: fn(u64, &mut Vec<u8>)) -> Vec<u8> {
    let mut text = Vec::new();
    for number in numbers {
        key(number, &mut text);
        text.push(b'\n');
    }
    text
}

/// The keys of [`lines`].
pub fn split(text: &[u8]) -> Vec<&[u8]> {
    text.split(|&byte| byte == b'\n').filter(|key| !key.is_empty()).collect()
}
