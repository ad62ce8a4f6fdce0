//! Reads `tests/vectors`.

pub(crate) fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/vectors/{name}", env!("CARGO_MANIFEST_DIR"))).expect(name)
}

pub(crate) fn lines(name: &str) -> Vec<String> {
    String::from_utf8(bytes(name)).unwrap().lines().map(str::to_owned).collect()
}

pub(crate) fn table(name: &str) -> Vec<Vec<String>> {
    lines(name).iter().map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

/// One key a line, in hex if the file's name says so.
pub(crate) fn keys(name: &str) -> Vec<Vec<u8>> {
    let key = |line: String| match name.ends_with(".hex") {
        true => hex::decode(line).unwrap(),
        false => line.into_bytes(),
    };
    lines(name).into_iter().map(key).collect()
}

pub(crate) fn answers(name: &str) -> Vec<bool> {
    lines(&format!("{name}.answers")).iter().map(|line| line == "1").collect()
}
