//! No damaged input makes a reader panic, or allocate what a length field asks for.
//!
//! `DAMAGE_SEEDS=1000000` tries more than the usual few hundred inputs for each reader.

mod readers;

use std::alloc::System;
use std::panic::catch_unwind;

use cap::Cap;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Below the longest length that the decoders accept, and far above any input here.
#[global_allocator]
static MEMORY: Cap<System> = Cap::new(System, 48 << 20);

const EXTREMES: [&[u8]; 8] = [
    b"\x03\xff\xff\xff",
    b"\x7f\xff\xff\xff",
    b"\xff\xff\xff\xff",
    b"9223372036854775807",
    b"4294967295",
    b"-1",
    b"0",
    b"[[[[{{{{",
];

fn damage(bytes: &mut Vec<u8>, rng: &mut ChaCha8Rng) {
    let at = rng.random_range(0..=bytes.len());
    let end = bytes.len().min(at + rng.random_range(0..300));
    let extreme = EXTREMES.choose(rng).unwrap().iter().copied();
    match rng.random_range(0..8) {
        0 => bytes
            .iter_mut()
            .skip(at)
            .take(1)
            .for_each(|byte| *byte = rng.random()),
        1 => drop(bytes.drain(at..end)),
        2 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
        3 => bytes
            .iter_mut()
            .skip(at)
            .zip(extreme)
            .for_each(|(byte, new)| *byte = new),
        4 if rng.random_bool(0.3) => bytes.truncate(at),
        // The next number.
        _ => {
            let start = at
                + bytes[at..]
                    .iter()
                    .take_while(|byte| !byte.is_ascii_digit())
                    .count();
            let digits = bytes[start..]
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count();
            bytes.splice(start..start + digits, extreme);
        }
    }
}

#[test]
fn every_reader_survives_damage() {
    let seeds = std::env::var("DAMAGE_SEEDS").map_or(300, |seeds| seeds.parse().unwrap());
    let mut failures = Vec::new();
    for reader in readers::READERS {
        let panics = |seed: &u64| {
            let rng = &mut ChaCha8Rng::seed_from_u64(*seed);
            let mut bytes = reader.samples.choose(rng).unwrap().to_vec();
            (0..rng.random_range(1..8)).for_each(|_| damage(&mut bytes, rng));
            catch_unwind(|| (reader.read)(&bytes)).is_err()
        };
        failures.extend(
            (0..seeds)
                .filter(panics)
                .take(20)
                .map(|seed| (reader.name, seed)),
        );
    }
    assert_eq!(failures, []);
}
