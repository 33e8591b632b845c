//! Any sequence of work on two machines ends with every captured state on all of them.

use std::fs;

use crate::harness::records::*;
use crate::harness::site::*;

#[test]
fn machines_converge() {
    for seed in 0..4 {
        let (site, mut random) = (Site::new(), fastrand::Rng::with_seed(seed));
        let homes = [site.machine("one"), site.machine("two")];
        let mut captured = Vec::new();
        for minute in 0..30 {
            let (home, number) = (&homes[random.usize(..2)], random.u32(1..3));
            let path = home.path.join(claude_path(&id(number)));
            let mut text = fs::read_to_string(&path).unwrap_or_default();
            match random.u32(..10) {
                0..4 => {
                    text += &claude_exchange(
                        &id(number),
                        minute,
                        "More",
                        &noise(random.u64(..), random.usize(..60_000)),
                    )
                }
                4 => text.truncate(text.len() / 2),
                5 => _ = home.run(&["restore", "--force", &id(number)]),
                6 => _ = home.run(&["compact"]),
                7 => _ = home.ok(&["pull"]),
                _ => _ = home.run(&["push"]),
            }
            if !text.is_empty() && random.bool() {
                home.write(&path, &text);
                home.ok(&["sync"]);
                captured.push((number, text));
            }
        }
        for home in [&homes[0], &homes[1], &homes[0], &site.machine("three")] {
            home.ok(&["pull"]);
            home.ok(&["push"]);
        }
        for home in homes.iter().chain([&site.newcomer()]) {
            home.ok(&["pull"]).says("nothing new");
            home.ok(&["push"]).says("nothing new");
            home.ok(&["verify"]);
            for number in 1..3 {
                let states: Vec<_> = captured.iter().filter(|(of, _)| *of == number).collect();
                let versions = if states.is_empty() { Vec::new() } else { home.versions(&id(number)) };
                assert!(
                    states.iter().all(|(_, text)| versions.iter().any(|it| it.starts_with(text.as_bytes()))),
                    "seed {seed}"
                );
                assert!(
                    versions.iter().all(|it| states.iter().any(|(_, text)| text.as_bytes() == it)),
                    "seed {seed}"
                );
            }
        }
    }
}
