//! The page that `show --html` writes. The long checks open it in Chromium, and hold what it draws
//! to `lint` and `explain`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::json;
use tilecheck::{CaseFile, Explanation, Kind, Plan, explain, lint};
use tilecheck_interp::How;

use crate::support::{CONV, Desk, entries, matmul, project, read};

const HOSTILE: &str = "# </script><script>document.title = 'run'</script><!-- &amp; /*SCRIPT*/\n";

const CONV_2D: &str = r#"format = 1
op = "sum-prod"
space = "n=8, oh=56, ow=56, co=64, rh=3, rw=3, ci=64"
levels = "leaf(n=1, oh=2, ow=2, co=4).cubes(oh, ow, co).batches(n)"
rhs = { dims = ["rh", "rw", "ci", "co"] }
out = { dims = ["n", "oh", "ow", "co"] }

[lhs]
dims = ["n", "oh + rh - 1", "ow + rw - 1", "ci"]
axes = "n, oh, ow, rh, rw, ci"
shape = [8, 56, 56, 64]
boundary = "zero"
"#;

fn stream_k(size: u64, tile: u64, shares: u64) -> String {
    let levels =
        format!("leaf(m={tile}, n={tile}, k=32).walk_every(k).cubes(m, n).shared_by({shares})");
    let kernel = "[kernel]\naccumulator = \"registers\"\ncombine = \"last-arrival\"";
    matmul(&format!("m={size}, n={size}, k={size}"), &levels, kernel)
}

fn page(desk: &Desk) -> String {
    desk.run("show case.toml --html page.html").exits(0);
    read(desk.path("page.html"))
}

#[test]
fn a_comment_cannot_open_or_close_an_element() {
    let [plain, hostile] = ["", HOSTILE].map(|top| page(&Desk::with_case(format!("{top}{CONV}"))));
    assert_eq!(plain.matches('<').count(), hostile.matches('<').count());
    assert!(hostile.contains("document.title = 'run'"));
}

#[test]
fn a_large_case_gives_a_small_page() {
    let levels = "leaf(m=4, n=4, k=256).walk_every(k).cubes(m, n)";
    let page = page(&Desk::with_case(matmul("m=1024, n=1024, k=1024", levels, "")));
    assert!(page.len() < 4 << 20 && !page.contains("http"));
}

#[test]
fn a_page_opens_only_on_a_cell_of_the_output() {
    let desk = Desk::with_case(CONV);
    desk.run("show case.toml --html page.html --cell 7,0").exits(2).says("there is no cell [7, 0]");
    desk.run("show case.toml --html page.html --cell 6,3").exits(0);
    assert!(read(desk.path("page.html")).contains(r#""start":[6,3]"#));
}

/// What a script, which may call `go(index)`, `all(selector)` and `text(id)`, returns on a page.
fn in_browser<T: serde::de::DeserializeOwned>(desk: &Desk, page: &str, script: &str) -> T {
    let probe = format!(
        r#"<script>
        const all = selector => [...document.querySelectorAll(selector)];
        const text = id => document.getElementById(id).textContent;
        const go = index => {{ all('#index')[0].value = index; all('#pick')[0].requestSubmit(); }};
        let seen;
        try {{ seen = (() => {{ {script} }})(); }} catch (error) {{ seen = error.stack; }}
        document.body.textContent = 'SEEN' + JSON.stringify(seen) + 'SEEN';
        </script>"#
    );
    desk.write("probed.html", format!("{page}{probe}"));
    let browser = "chromium --headless --no-sandbox --disable-background-networking";
    let ran = desk.sh(&format!(
        "{browser} --window-size=1280,940 --user-data-dir=profile --dump-dom probed.html"
    ));
    let seen = ran.stdout.split("SEEN").nth(1).unwrap_or_else(|| panic!("{ran:?}"));
    serde_json::from_str(seen).unwrap_or_else(|error| panic!("{error}: {seen}"))
}

/// What the page shows once a cell's index is typed.
#[derive(Debug, Deserialize)]
struct Seen {
    heading: String,
    is_marked: bool,
    /// Each row of the contraction: its owner, and its number of terms.
    parts: Vec<(String, u64)>,
    racers: BTreeSet<String>,
    inputs: Vec<SeenInput>,
}

#[derive(Debug, Deserialize)]
struct SeenInput {
    /// The positions in view along each dimension.
    view: Vec<(i64, i64)>,
    /// The tooltip of each lit square.
    lit: Vec<String>,
    caption: String,
}

/// Types each cell's index, and zooms each input in on the read of the cell's last term.
fn look_at(desk: &Desk, cells: &[Explanation]) -> Vec<Seen> {
    let visit = |cell: &Explanation| {
        let reads = cell.terms().last().into_iter().flat_map(|term| &term.reads);
        json!({ "index": cell.cell, "reads": reads.map(|read| &read.position).collect::<Vec<_>>() })
    };
    let visits = json!(cells.iter().map(visit).collect::<Vec<_>>());
    let script = r#".map(({ index, reads }) => {
        go(index);
        reads.forEach((read, at) => { inputGrids[at].zoomTo(read, Infinity); inputGrids[at].changed(); });
        return {
            heading: text("cell"),
            is_marked: all('#out .picked.wrong').length === 1,
            parts: all(".part").map(({ cells }) =>
                [cells[0].textContent, Number(cells[cells.length - 1].textContent.replaceAll(",", ""))]),
            racers: all(".racer").map(cell => cell.textContent),
            inputs: inputGrids.map(grid => ({
                view: grid.layout.map(({ from, to }) => [from, to]),
                lit: all(`#${CSS.escape(grid.section.id)} .square:is(.read, .outside, .wrong)`).map(square => square.title),
                caption: grid.caption.textContent,
            })),
        };
    });"#;
    in_browser(desk, &page(desk), &format!("return {visits}{script}"))
}

/// The most parts of a sum that the page lists.
const LISTED_PARTS: usize = 512;

/// The page draws all that is computed, and `explain` lists what reaches the output. So they are
/// equal for a right cell, and for a wrong one the page has at least what `explain` has.
fn holds_to_explain(seen: &Seen, cell: &Explanation) {
    let name = format!("out{:?}", cell.cell);
    assert!(seen.heading.starts_with(&name), "{name}: {seen:?}");
    let mut drawn = BTreeMap::<_, u64>::new();
    for (owner, terms) in &seen.parts {
        *drawn.entry(owner.clone()).or_default() += terms;
    }
    let mut explained = BTreeMap::<_, u64>::new();
    for term in cell.terms() {
        *explained.entry(term.instance.to_string()).or_default() += 1;
    }
    if explained.len() > LISTED_PARTS {
        // The table is cut short, so the heading must count them all.
        let owners = format!("{} owners", explained.len());
        assert!(seen.heading.replace(',', "").contains(&owners), "{}", seen.heading);
        assert_eq!(drawn.len(), LISTED_PARTS);
        assert!(drawn.iter().all(|(owner, terms)| explained.get(owner) == Some(terms)), "{seen:?}");
        return;
    }
    assert!(explained.iter().all(|(owner, terms)| drawn.get(owner) >= Some(terms)), "{seen:?}");
    assert!(seen.is_marked || drawn == explained, "{explained:?}: {seen:?}");

    // Levels of scales have panels too, and a test of their own.
    let inputs =
        seen.inputs.iter().filter(|panel| !panel.lit.iter().any(|tip| tip.contains(".scales[")));
    for (input, seen_input) in inputs.enumerate() {
        let mut lit = BTreeSet::new();
        for term in cell.terms() {
            let read = &term.reads[input];
            let mut along = read.position.iter().zip(&seen_input.view);
            if !along.all(|(at, (from, to))| (from..to).contains(&at)) {
                continue;
            }
            let square = format!("{}{:?}", read.role, read.position);
            let tooltip = seen_input.lit.iter().find(|tooltip| tooltip.starts_with(&square));
            let tooltip = tooltip.unwrap_or_else(|| panic!("{name}: {square} is dark: {seen:?}"));
            assert!(tooltip.contains(&term.instance.to_string()), "{name}: {tooltip}");
            let is_outside = matches!(read.how, How::Masked | How::Clamped);
            assert_eq!(tooltip.contains("masked"), is_outside, "{name}: {tooltip}");
            lit.insert(square);
        }
        if !seen.is_marked {
            assert_eq!(lit.len(), seen_input.lit.len(), "{name}: {seen_input:?}");
            let inside = cell.terms().filter(|term| term.reads[input].how == How::Inside).count();
            let counted =
                seen_input.caption.replace(',', "").contains(&format!(" {inside} inside"));
            assert!(counted || inside == 0, "{name}: {seen_input:?}");
        }
    }
}

fn planned(case: &str) -> Plan {
    CaseFile::parse(case, None).unwrap().plan().unwrap()
}

fn explained(plan: &Plan, cells: impl IntoIterator<Item = u64>) -> Vec<Explanation> {
    cells.into_iter().map(|cell| explain(plan, &plan.out.unravel(cell)).unwrap()).collect()
}

#[test]
#[ignore = "a long check: it needs Chromium"]
fn each_wrong_schedule_has_its_wrong_cells_marked() {
    for path in entries(project("tests/wrong")) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let case = read(&path);
        let plan = planned(&case);
        let found = lint(&plan);
        let cells = explained(&plan, 0..if plan.terms() < 1000 { plan.out.cells() } else { 1 });
        for (seen, cell) in look_at(&Desk::with_case(&case), &cells).iter().zip(&cells) {
            // These faults leave a cell's terms as they should be, so `explain` does not show them.
            let is_wrong = match name {
                "wrong-combine" | "race-of-lanes" => true,
                "stray-write" => cell.cell[0] == 3,
                "aliased-output" => cell.cell == [0, 2] || cell.cell == [1, 0],
                _ => cell.is_wrong(),
            };
            assert_eq!(seen.is_marked, is_wrong, "{name}: {seen:?}");
            holds_to_explain(seen, cell);
            let index: Vec<_> = cell.cell.iter().map(|at| at.cast_signed()).collect();
            for diagnosis in
                found.diagnoses.iter().filter(|each| each.cell.as_ref() == Some(&index))
            {
                assert!(seen.heading.contains(diagnosis.kind.name()), "{name}: {seen:?}");
                if diagnosis.kind == Kind::Race {
                    let racers = diagnosis.instances.iter().map(ToString::to_string).collect();
                    assert_eq!(seen.racers, racers, "{name}");
                }
            }
        }
    }
}

#[test]
#[ignore = "a long check: it needs Chromium"]
fn sampled_cells_of_large_and_of_drawn_cases_have_their_owners_and_reads() {
    let gemm =
        matmul("m=1024, n=1024, k=1024", "leaf(m=4, n=4, k=16).walk_every(k).cubes(m, n)", "");
    let drawn = (0..24).map(|seed| tilecheck::generate::sample(seed, None).to_string());
    for case in [stream_k(8192, 128, 132), CONV_2D.into(), gemm].into_iter().chain(drawn) {
        let plan = planned(&case);
        let last = plan.out.cells() - 1;
        let sample = (0..8).map(|turn| turn * 2_654_435_761 % plan.out.cells()).chain([last]);
        let in_the_space = |&cell: &u64| {
            let point = tilecheck_interp::explain::point_of(&plan, cell);
            point.is_some_and(|point| plan.holds(&plan.kept, &point))
        };
        let cells = explained(&plan, sample.filter(in_the_space));
        println!("{case}");
        for (seen, cell) in look_at(&Desk::with_case(&case), &cells).iter().zip(&cells) {
            // A wrong combine leaves a cell's terms as they should be, so `explain` does not show it.
            let number = plan.out.shape.iter().zip(&cell.cell).fold(0, |sum, (n, at)| sum * n + at);
            let is_summed_wrongly = plan.point_of(number).is_some_and(|point| {
                tilecheck_interp::lint::lint_cell(&plan, &point)
                    .kinds()
                    .contains(&Kind::WrongCombine)
            });
            assert_eq!(seen.is_marked, cell.is_wrong() || is_summed_wrongly, "{seen:?}");
            holds_to_explain(seen, cell);
        }
    }
}

#[test]
#[ignore = "a long check: it needs Chromium"]
fn keys_clicks_and_zooms_reach_cells_and_the_answer_stays_in_view() {
    let desk = Desk::with_case(format!("{HOSTILE}{}", stream_k(2048, 128, 132)));
    let script = r#"
        const cell = () => text("cell").split("]")[0] + "]";
        const press = key => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        const seen = [document.title, all('#out .caption')[0].textContent, all('#legend b')[0].textContent];
        press("ArrowDown");
        press("ArrowRight");
        seen.push(cell());
        for (let turn = 0; turn < 3; turn++) all('#out .square').at(-1).click();
        seen.push(cell(), String(all('#answer')[0].getBoundingClientRect().bottom <= 800));
        go("2048, 0");
        return [...seen, text("notice")];"#;
    let seen: Vec<String> = in_browser(&desk, &page(&desk), script);
    let expected = [
        "case.toml · tilecheck",
        "A square sums up 32 × 32 cells; click to zoom.",
        "132 owners in view:",
        "out[1, 1]",
        "out[2047, 2047]",
        "true",
        "There is no such cell in an output of shape [2048, 2048].",
    ];
    assert_eq!(seen, expected);
}

#[test]
#[ignore = "a long check: it needs Chromium"]
fn a_page_that_covers_part_of_the_output_says_how_to_reach_the_rest() {
    let levels = "leaf(m=4, n=4, k=16).walk_every(k).cubes(m, n)";
    let desk = Desk::with_case(matmul("m=40000, n=40000, k=4096", levels, ""));
    let script = "go('39999, 39999'); return text('notice') + text('cell');";
    let seen: String = in_browser(&desk, &page(&desk), script);
    assert!(seen.contains("covers only m=0..") && seen.contains("--cell '39999,39999'"), "{seen}");
    desk.run("show case.toml --cell 39999,39999 --html far.html").exits(0);
    let script = "return all('.part td')[0].textContent";
    let owner: String = in_browser(&desk, &read(desk.path("far.html")), script);
    assert_eq!(owner, "cube (9999, 9999)");
}

#[test]
#[ignore = "a long check: it needs Chromium"]
fn a_pool_and_its_scales_are_drawn_as_they_lie() {
    let desk = Desk::with_case(
        "format = 1\nop = 'sum'\nspace = 'b=2, s=3'\nout = { dims = ['b'] }\n[lhs]\n\
         dims = ['b', 's']\nshape = [4, 2]\nindex = { paged = 'b, s', entries = [[2, 0], [1, 9]] }\n\
         scales = [{ dims = ['b'] }]",
    );
    let script = "go('1'); return all('.square.read').map(square => square.title.split(':')[0]);";
    let lit: Vec<String> = in_browser(&desk, &page(&desk), script);
    assert_eq!(lit, ["lhs[1, 0]", "lhs[1, 1]", "lhs[3, 0]", "lhs.scales[0][1]"]);
}
