//! The inputs, and the features that are timed on each.

use std::io::Write;
use std::time::Duration;

use bloomline::{Builder, Filter, KeyRule, Layout};
use harness::keys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Usual,
    FourBytes,
    TwoKilobytes,
    /// A capitalised name in Cyrillic before an address, or in a URL's path.
    NotAscii,
}

#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub(crate) name: &'static str,
    pub(crate) keys: u64,
    pub(crate) rate: f64,
    pub(crate) form: Form,
}

const USUAL: Input = Input { name: "10M", keys: 10_000_000, rate: 0.01, form: Form::Usual };

pub(crate) const INPUTS: [Input; 8] = [
    Input { name: "1k", keys: 1000, ..USUAL },
    USUAL,
    Input { name: "100M", keys: 100_000_000, ..USUAL },
    Input { name: "4B", keys: 1_000_000, form: Form::FourBytes, ..USUAL },
    Input { name: "2KB", keys: 100_000, form: Form::TwoKilobytes, ..USUAL },
    Input { name: "Cyrillic", keys: 1_000_000, form: Form::NotAscii, ..USUAL },
    Input { name: "10%", rate: 0.1, ..USUAL },
    Input { name: "1e-9", rate: 1e-9, ..USUAL },
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feature {
    Layout(Layout),
    Rule(KeyRule),
    /// From a capacity of a hundredth of its keys, which makes eight layers.
    Grown,
    /// With its keys in three generations.
    Window,
    /// A removed key for each hundred keys, and an allowed one for each thousand.
    Exceptions,
}

pub(crate) const PLAIN: Feature = Feature::Layout(Layout::Blocked);
pub(crate) const WINDOW: Duration = Duration::from_secs(3600);

impl Input {
    /// Layouts do not see a key's form, and rules do not see the rate.
    pub(crate) fn features(self) -> Vec<Feature> {
        let layouts = Layout::ALL[1..].iter().map(|&layout| Feature::Layout(layout));
        let layers = layouts.chain([Feature::Grown, Feature::Window]);
        let fits = |rule: &&KeyRule| self.form == Form::Usual || **rule != KeyRule::Int;
        let rules = KeyRule::ALL[1..].iter().filter(fits).map(|&rule| Feature::Rule(rule));
        let mut features = vec![PLAIN];
        features.extend(layers.filter(|_| self.form == Form::Usual));
        features.push(Feature::Exceptions);
        features.extend(rules.filter(|_| self.rate == USUAL.rate));
        features
    }

    /// Distinct keys that fit the rule, one a line.
    pub(crate) fn lines(self, rule: KeyRule, numbers: impl IntoIterator<Item = u64>) -> Vec<u8> {
        let mut text = Vec::new();
        for number in numbers {
            self.key(rule, number, &mut text);
            text.push(b'\n');
        }
        text
    }

    fn key(self, rule: KeyRule, number: u64, out: &mut Vec<u8>) {
        const SYMBOLS: &[u8; 38] = b"abcdefghijklmnopqrstuvwxyz0123456789-_";
        let symbols = [0, 1, 2, 3].map(|place| SYMBOLS[(number / 38u64.pow(place) % 38) as usize]);
        let filler = b"a-long-key".iter().cycle().take(2000);
        match (self.form, rule) {
            (_, KeyRule::Int) => write!(out, "{}", keys::integer(number) >> 20).unwrap(),
            (Form::Usual, KeyRule::Url) => keys::url(number, out),
            (Form::Usual, _) => keys::address(number, out),
            // The shortest keys that these two rules take.
            (Form::FourBytes, KeyRule::Url) => out.extend(b"http://a.b/".iter().chain(&symbols)),
            (Form::FourBytes, KeyRule::Mail) => out.extend(symbols.iter().chain(b"@a.b")),
            (Form::FourBytes, _) => out.extend(symbols),
            (Form::NotAscii, KeyRule::Url) => {
                keys::url(number, out);
                out.extend("/Москва".bytes());
            }
            (Form::NotAscii, _) => {
                out.extend("Иван.Петров.".bytes());
                keys::address(number, out);
            }
            (Form::TwoKilobytes, KeyRule::Url) => {
                keys::url(number, out);
                out.extend(filler);
            }
            (Form::TwoKilobytes, _) => {
                out.extend(filler);
                keys::address(number, out);
            }
        }
    }
}

impl Feature {
    pub(crate) fn name(self) -> String {
        match self {
            Self::Layout(layout) => format!("`{layout}`"),
            Self::Rule(rule) => format!("`{rule}` keys"),
            Self::Grown => "eight layers".into(),
            Self::Window => "window".into(),
            Self::Exceptions => "exceptions".into(),
        }
    }

    pub(crate) fn rule(self) -> KeyRule {
        if let Self::Rule(rule) = self { rule } else { KeyRule::Exact }
    }

    pub(crate) fn capacity(self, input: Input) -> u64 {
        if self == Self::Grown { input.keys / 100 } else { input.keys }
    }

    pub(crate) fn builder(self, input: Input) -> Builder {
        let builder = Filter::builder().capacity(self.capacity(input)).rate(input.rate);
        match self {
            Self::Layout(layout) => builder.layout(layout),
            Self::Window => builder.window(WINDOW),
            _ => builder.keys(self.rule()),
        }
    }

    /// The same settings, for `bloomline build`.
    pub(crate) fn options(self, input: Input) -> String {
        let own = match self {
            Self::Layout(layout) => format!("--layout {layout}"),
            Self::Window => format!("--window {}s", WINDOW.as_secs()),
            _ => format!("--keys {}", self.rule()),
        };
        format!("-n {} -p {} {own}", self.capacity(input), input.rate)
    }
}
