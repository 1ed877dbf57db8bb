//! Seeded property tests of the record and message parsers: an alert, and never a panic or a hang.

use fastrand::Rng;

use super::{Ending, Variant, converse, is_skipped, script, tampered, variants};
use crate::codec::vector;
use crate::failure::Alert;

fn split(random: &mut Rng, mut bytes: &[u8]) -> Vec<Vec<u8>> {
    let (most, mut pieces) = (1 << random.usize(0..10), vec![Vec::new()]);
    while !bytes.is_empty() {
        let piece;
        (piece, bytes) = bytes.split_at(random.usize(1..=most.min(bytes.len())));
        pieces.push(piece.to_vec());
    }
    pieces
}

/// Always something other than `bytes`.
fn mangle(random: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let (mut mangled, at) = (bytes.to_vec(), random.usize(0..=bytes.len().saturating_sub(1)));
    match random.u8(0..5) {
        _ if bytes.is_empty() => mangled.push(0),
        0 => mangled.truncate(at),
        1 => drop(mangled.splice(at..at, vec![random.u8(..); 1 << random.usize(0..17)])),
        2 => drop(mangled.remove(at)),
        3 => mangled[at] = if bytes[at] == 0xff { 0 } else { 0xff },
        _ => mangled[at] ^= random.u8(1..),
    }
    mangled
}

#[test]
fn a_stream_may_be_split_at_any_byte() {
    let mut random = Rng::with_seed(1);
    for variant in variants() {
        let bytewise = converse(&mut variant.ends(), |_, bytes| {
            [&[][..]].into_iter().chain(bytes.chunks(1)).map(Vec::from).collect()
        });
        let uneven = converse(&mut variant.ends(), |_, bytes| split(&mut random, &bytes));
        assert!(
            matches!((&bytewise, &uneven), (Ending::Answered, Ending::Answered)),
            "{}",
            variant.name
        );
    }
}

#[test]
fn a_truncated_oversized_or_mutated_message_ends_in_an_alert() {
    let mut seeds = 0..;
    for variant in &variants() {
        for end in 0..2 {
            for number in (0..script(variant, end).len()).filter(|&n| !is_skipped(variant, end, n))
            {
                for seed in seeds.by_ref().take(25) {
                    let ending =
                        tampered(variant, end, move |current, message| match current == number {
                            true => [
                                &message[..1],
                                &vector(3, &mangle(&mut Rng::with_seed(seed), &message[4..])),
                            ]
                            .concat(),
                            false => message,
                        });
                    assert!(
                        matches!(ending, Ending::Alert(_)),
                        "{} seed {seed}: {ending:?}",
                        variant.name
                    );
                }
            }
        }
    }
}

/// A record that is cut short can only be waited for, and a few bytes of a stream mean nothing.
#[test]
fn mangled_records_nearly_always_end_in_an_alert_and_otherwise_wait() {
    let (mut random, mut counts) = (Rng::with_seed(2), [0; 3]);
    for variant in &variants() {
        for _ in 0..60 {
            let (victim, mut flight) = (random.usize(0..3), 0);
            let ending = converse(&mut variant.ends(), |_, bytes| {
                flight += 1;
                let bytes = if flight == victim + 1 { mangle(&mut random, &bytes) } else { bytes };
                split(&mut random, &bytes)
            });
            counts[match ending {
                Ending::Alert(_) => 0,
                Ending::Stalled => 1,
                Ending::Answered => 2,
            }] += 1;
        }
    }
    let [alerts, stalls, answers] = counts;
    assert!(alerts > stalls && answers * 20 < alerts, "{counts:?}");
}

#[test]
fn an_oversized_record_is_refused_from_its_header() {
    let [_, mut server] = Variant::new("tls13").ends();
    server.feed(&[22, 3, 3, 0x41, 0x01]);
    assert_eq!(server.advance().unwrap_err().alert, Some(Alert::RecordOverflow));
    assert_eq!(server.take_output(), [21, 3, 3, 0, 2, 2, 22]);
}
