//! The descent on small schedules, whose every call is written out.

use crate::limits::TooLarge;
use crate::model::Axis;
use crate::plan::Plan;
use crate::point::{Cuboid, Point};
use crate::schedule::{Observer, Site, TileFilter, run};

/// Writes a leaf as `cube:m,k`, with a `+k` for each further member, and a drain as `cube:drain m`.
#[derive(Default)]
struct Log(Vec<String>);

impl Observer for Log {
    fn leaf(&mut self, team: &[Site]) -> Result<(), TooLarge> {
        let ks: Vec<_> = team.iter().map(|site| site.origin.0[1].to_string()).collect();
        self.0.push(format!("{}:{},{}", team[0].who.cube[0], team[0].origin.0[0], ks.join("+")));
        Ok(())
    }

    fn drain(&mut self, team: &[Site]) -> Result<(), TooLarge> {
        self.0.push(format!("{}:drain {}", team[0].who.cube[0], team[0].origin.0[0]));
        Ok(())
    }
}

fn row_sums(space: &str, levels: &str, kernel: &str) -> Plan {
    let text = format!(
        "format = 1\nop = 'sum'\nspace = '{space}'\nlevels = '{levels}'\n\
         lhs = {{ dims = ['m', 'k'] }}\nout = {{ dims = ['m'] }}\nkernel = {{ {kernel} }}"
    );
    Plan::new(&text.parse().unwrap()).unwrap()
}

fn calls_under(plan: &Plan, filter: &TileFilter) -> String {
    let mut log = Log::default();
    run(plan, filter, 1000, &mut log).unwrap();
    log.0.join(" ")
}

fn calls(space: &str, levels: &str, kernel: &str) -> String {
    let plan = row_sums(space, levels, kernel);
    calls_under(&plan, &TileFilter::all(&plan))
}

#[test]
fn a_walk_steps_the_last_axis_of_the_space_fastest_and_keeps_ragged_tiles() {
    let found = calls("m=2, k=3", "leaf(m=1, k=2).walk_every(k, m)", "");
    assert_eq!(found, "0:0,0 0:0,2 0:1,0 0:1,2");
}

#[test]
fn cubes_take_their_tiles_in_runs_in_turn_or_last_first() {
    let cubes = |more| calls("m=1, k=3", &format!("leaf(k=1).cubes(k).across(k, 2){more}"), "");
    assert_eq!(cubes(""), "0:0,0 0:0,1 1:0,2");
    assert_eq!(cubes(".interleaved(k)"), "0:0,0 0:0,2 1:0,1");
    assert_eq!(cubes(".reversed(k)"), "0:0,2 0:0,1 1:0,0");
}

#[test]
fn a_share_crosses_regions_and_drains_each() {
    let levels = "leaf(m=1, k=1).walk_every(k).cubes(m).shared_by(3)";
    assert_eq!(
        calls("m=2, k=3", levels, "accumulator = 'registers'"),
        "0:0,0 0:0,1 0:drain 0 1:0,2 1:drain 0 1:1,0 1:drain 1 2:1,1 2:1,2 2:drain 1"
    );
}

#[test]
fn an_idle_cube_drains_unless_it_is_in_a_relay() {
    let split = |combine| {
        let kernel = format!("accumulator = 'registers', accumulate_at = 0, combine = '{combine}'");
        calls("m=1, k=2", "leaf(k=1).cubes(k).across(k, 3)", &kernel)
    };
    assert_eq!(split("atomic"), "0:0,0 0:drain 0 1:0,1 1:drain 0 2:drain 0");
    assert_eq!(split("relay"), "0:0,0 0:drain 0 1:0,1 1:drain 0");
}

#[test]
fn a_unit_with_no_tile_sits_the_last_round_out() {
    let found = calls("m=1, k=3", "leaf(k=1).units_distributed(k, 3)", "lanes = 2");
    assert_eq!(found, "0:0,0+1 0:0,2");
}

#[test]
fn a_range_past_the_last_step_runs_off_the_slowest_axis() {
    let ranges = "ranges = { level = 0, windows = [[3, 2]] }";
    assert_eq!(calls("m=2, k=2", "leaf(m=1, k=1).walk_every(m, k)", ranges), "0:1,1 0:2,0");
}

#[test]
fn a_filter_leaves_only_the_leaves_that_reach_its_cells() {
    let plan = row_sums("m=8, k=2", "leaf(m=2, k=1).walk(m=2, k=2).cubes(m)", "");
    let mut cell = Point::default();
    cell[Axis(0)] = 7;
    let filter = TileFilter::on(&plan, &Cuboid { first: cell, last: cell });
    assert_eq!(calls_under(&plan, &filter), "1:6,0 1:6,1");
}

#[test]
fn a_share_goes_straight_to_the_regions_that_a_filter_leaves() {
    let plan = row_sums("m=1000000000, k=2", "leaf(m=1, k=1).walk().cubes(m, k).shared_by(2)", "");
    let mut cell = Point::default();
    cell[Axis(0)] = 700_000_000;
    let filter = TileFilter::on(&plan, &Cuboid { first: cell, last: cell });
    assert_eq!(calls_under(&plan, &filter), "1:700000000,0 1:700000000,1");
}

#[test]
fn a_run_past_its_budget_stops_and_names_it() {
    let plan = row_sums("m=1, k=1000000000", "leaf(k=1).walk_every(k)", "");
    let stopped = run(&plan, &TileFilter::all(&plan), 1000, &mut Log::default());
    assert_eq!(stopped, Err(TooLarge { what: "the steps of the schedule", limit: 1000 }));
}
