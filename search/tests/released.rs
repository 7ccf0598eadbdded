//! `released.json` is from the journal and the runs of the first release's `nightly --seed 7`.

use serde_json::{Value, from_value, json};
use zoobreak_faults::{FaultKind, Reach};
use zoobreak_search::schedules::{Generator, Outline};

#[test]
fn a_seed_draws_what_it_drew_in_the_first_release_and_is_stored_alike() {
    let night: Value = serde_json::from_str(include_str!("released.json")).unwrap();
    let faults: Vec<FaultKind> = from_value(night["faults"].clone()).unwrap();
    let runs = night["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 3);
    for run in runs {
        let seed = run["seed"].as_u64().unwrap();
        let (scenario, outline) = Generator::new(&faults, Reach::Frames).draw(seed);
        assert_eq!(json!(scenario.steps), run["steps"]);
        assert_eq!(json!(outline), run["outline"]);
        assert_eq!(
            from_value::<Outline>(run["outline"].clone()).unwrap(),
            outline
        );
    }
}
