//! The store over text, where a sum is its parts joined in the order added.

use super::{CellOutcome, SEARCHED, Store};
use crate::machine::{Merge, Sums};
use crate::model::Type;
use crate::plan::Plan;
use crate::schedule::{Instance, Part, Site};

struct Text;

impl Sums for Text {
    type Value = String;

    fn identity(&self) -> String {
        String::new()
    }

    fn out_identity(&self) -> String {
        String::new()
    }

    fn initial(&self, _: usize) -> String {
        "_".into()
    }

    fn add(&self, a: String, b: String, _: Merge) -> String {
        a + &b
    }

    fn cast(&self, value: String, _: Type, _: Type) -> String {
        value
    }

    fn same(&self, a: &String, b: &String) -> bool {
        a == b
    }

    fn keeps_addends(&self) -> bool {
        true
    }
}

/// A sum of three terms, one to a cube.
fn plan(combine: &str, verb: &str) -> Plan {
    let cubes = if combine == "last-arrival" {
        "walk(k=3).cubes(k).shared_by(3)"
    } else {
        "cubes(k).across(k, 3)"
    };
    let text = format!(
        "format = 1\nop = 'sum'\nspace = 'k=3'\nlevels = 'leaf(k=1).{cubes}'\n\
         lhs = {{ dims = ['k'] }}\nout = {{ dims = [] }}\n\
         kernel = {{ combine = '{combine}', verb = '{verb}' }}"
    );
    Plan::new(&text.parse().unwrap()).unwrap()
}

fn cube(x: u32) -> Instance {
    Instance { cube: [x, 0, 0], ..Instance::default() }
}

fn site(x: u32, sum: u64, turn: u64) -> Site {
    Site { who: cube(x), part: Part { sum, turn }, ..Site::default() }
}

fn after(plan: &Plan, writes: &[(Site, &str)]) -> CellOutcome<String> {
    let mut store = Store::new(plan, 1, 100);
    for (site, value) in writes {
        store.write(&Text, 0, site, value.to_string()).unwrap();
    }
    store.finish(&Text, 0)
}

fn stores(verb: &str, writes: &[(u32, &str)]) -> CellOutcome<String> {
    let writes: Vec<_> = writes.iter().map(|&(x, value)| (site(x, 0, 0), value)).collect();
    after(&plan("store", verb), &writes)
}

#[test]
fn one_instance_never_races_with_itself() {
    let outcome = stores("mm", &[(0, "a"), (0, "b")]);
    assert_eq!((outcome.value.unwrap().as_str(), outcome.race), ("b", None));
}

#[test]
fn two_stores_race_unless_their_last_values_are_the_same() {
    assert_eq!(stores("mm", &[(0, "a"), (1, "b")]).race, Some([cube(0), cube(1)]));
    assert_eq!(stores("mm", &[(0, "a"), (1, "a")]).race, None);
    assert_eq!(stores("mm", &[(0, "a"), (1, "b"), (1, "a")]).race, None);
}

#[test]
fn a_later_store_of_the_same_value_does_not_hide_a_race() {
    assert_eq!(stores("mm", &[(0, "a"), (1, "b"), (2, "b")]).race, Some([cube(0), cube(2)]));
}

#[test]
fn two_additions_in_place_race_whatever_they_add() {
    assert_eq!(stores("mma", &[(0, "a"), (1, "a")]).race, Some([cube(0), cube(1)]));
}

#[test]
fn atomic_parts_are_added_to_what_was_there_and_kept_apart() {
    let outcome = after(&plan("atomic", "mm"), &[(site(0, 0, 0), "a"), (site(1, 0, 0), "b")]);
    assert_eq!((outcome.value.unwrap().as_str(), outcome.race), ("_ab", None));
    assert_eq!(outcome.addends, ["a", "b"]);
}

#[test]
fn slabs_are_added_in_order_and_an_unwritten_one_is_named() {
    let writes = [(site(2, 0, 2), "c"), (site(0, 0, 0), "a")];
    let outcome = after(&plan("workspace", "mm"), &writes);
    assert_eq!((outcome.value.unwrap().as_str(), outcome.unwritten_slab), ("ac", Some(1)));
    assert_eq!(after(&plan("workspace", "mma"), &writes).unwritten_slab, None);
}

#[test]
fn a_relay_adds_by_turn_and_two_instances_of_one_turn_race() {
    let plan = plan("relay", "mm");
    let outcome = after(&plan, &[(site(1, 0, 1), "b"), (site(0, 0, 0), "a")]);
    assert_eq!((outcome.value.unwrap().as_str(), outcome.race), ("ab", None));
    let outcome = after(&plan, &[(site(1, 0, 1), "b"), (site(2, 0, 1), "b")]);
    assert_eq!(outcome.race, Some([cube(1), cube(2)]));
}

#[test]
fn two_sums_for_one_cell_race_unless_one_instance_makes_both() {
    let plan = plan("last-arrival", "mm");
    let outcome = after(&plan, &[(site(0, 0, 0), "a"), (site(0, 1, 0), "b")]);
    assert_eq!((outcome.value.unwrap().as_str(), outcome.race), ("b", None));
    let outcome = after(&plan, &[(site(0, 0, 0), "a"), (site(1, 1, 1), "b")]);
    assert_eq!(outcome.race, Some([cube(0), cube(1)]));
}

#[test]
fn each_of_many_parts_is_found_again_and_their_number_is_bounded() {
    let plan = plan("workspace", "mma");
    let parts = 3 * SEARCHED as u64;
    let mut store = Store::new(&plan, 1, parts - 1);
    for turn in 0..parts {
        store.write(&Text, 0, &site(0, 0, turn), turn.to_string()).unwrap();
    }
    for turn in 0..parts {
        assert_eq!(store.take(0, &site(0, 0, turn)), Some(turn.to_string()));
    }
    assert_eq!(store.take(0, &site(0, 0, parts)), None);
    assert!(store.write(&Text, 0, &site(0, 0, parts), String::new()).is_err());
}
