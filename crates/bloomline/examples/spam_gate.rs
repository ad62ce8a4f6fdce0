//! A mail server's gate: a blocklist of addresses, domains and IP ranges, with an allow-list.
//!
//!     cargo run --package bloomline --features mail --example spam_gate

use bloomline::{Filter, KeyRule, Result};

const BLOCKLIST: &[&str] = &["mallory@example.org", "*@spam.example", "192.0.2.0/24"];
const ALLOWED: &[&str] = &["billing@spam.example", "192.0.2.25"];

/// The client's IP address, the `From` header, and whether the gate should turn the message away.
const MESSAGES: &[(&str, &str, bool)] = &[
    ("203.0.113.5", "Ann <ann@example.org>", false),
    ("203.0.113.5", "\"A Friend\" <Mallory@Example.ORG>", true),
    ("203.0.113.9", "offers@news.spam.example", true),
    ("203.0.113.9", "billing@spam.example", false),
    ("192.0.2.77", "ann@example.org", true),
    ("192.0.2.25", "ann@example.org", false),
];

fn main() -> Result<()> {
    // A false positive turns real mail away, so the rate is strict.
    let mut gate = Filter::builder().keys(KeyRule::Mail).rate(1e-6).build_from(BLOCKLIST)?;
    for entry in ALLOWED {
        gate.allow(entry);
    }
    for &(client, from, is_spam) in MESSAGES {
        let is_rejected = gate.contains(client) || gate.contains(from);
        println!("{}  {client:<12} {from}", if is_rejected { "reject" } else { "accept" });
        assert_eq!(is_rejected, is_spam);
    }

    // The domain has reformed, but for one sender.
    gate.insert("offers@spam.example")?;
    gate.remove("spam.example");
    assert!(gate.contains("offers@spam.example") && !gate.contains("help@spam.example"));
    Ok(())
}
