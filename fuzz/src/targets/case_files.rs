//! The parsers and the interpreter never panic, and a printed case reads back the same.

use tilecheck_generate::sample;
use tilecheck_interp::model::Case;
use tilecheck_interp::text::npy;
use tilecheck_interp::{CaseFile, Inputs, Plan, define, interpret, lint, refusal};

use super::claim;
use super::input::{Input, case_of};

const SPLICES: [&str; 20] = [
    "0",
    "1",
    "9",
    "4294967296",
    "-",
    ",",
    "(",
    ")",
    "*",
    "/",
    "dyn(",
    "\"",
    "\n",
    "é",
    "a0",
    ".walk(a0=2)",
    "[",
    "]",
    "{",
    "nan",
];

/// A small case, or seldom a whole one that a sweep would draw.
fn case(input: &mut Input) -> Case {
    if input.rarely(20) { sample(input.number(0, u64::MAX), None) } else { small_case(input) }
}

/// A case whose keys are chosen one by one.
pub fn small_case(input: &mut Input) -> Case {
    let space = input.space(9);
    let (chain, operand) = (input.chain(&space), input.operand(&space));
    let mut case = case_of(space, operand);
    case.levels = input.rarely(2).then_some(chain).into_iter().collect();
    if input.rarely(2) {
        input.add_keys(&case.space, &mut case.lhs);
    }
    if input.rarely(3) {
        input.add_kernel_keys(&mut case);
    }
    case
}

/// A case's file, with the edits that the bytes ask for.
fn edited(input: &mut Input) -> String {
    let mut text = case(input).to_string();
    for _ in 0..input.number(0, 5).saturating_sub(3) {
        let at = text.floor_char_boundary(input.number(0, text.len() as u64) as usize);
        let end = text.ceil_char_boundary(at + input.number(0, 2) as usize);
        text.replace_range(at..end, input.pick(&SPLICES));
    }
    text
}

pub fn check(bytes: &[u8]) -> Result<bool, String> {
    let text = match bytes {
        [0x93, ..] => return Ok(npy::from_reader(bytes).is_ok()),
        [b'f' | b'#', ..] => String::from_utf8_lossy(bytes).into_owned(),
        _ => edited(&mut Input::new(bytes)),
    };
    // A `data` key would read whatever file it names.
    let Some(file) = Some(&text)
        .filter(|text| !text.contains("data") && !text.contains('\\'))
        .and_then(|text| CaseFile::parse(text, None).ok())
    else {
        return Ok(false);
    };
    let (case, again) = (file.case(), file.case().to_string().parse::<Case>());
    claim(again.as_ref().is_ok_and(|again| again == case), case, || {
        format!("this prints as a file that reads as {again:?}")
    })?;
    let Ok(plan) = Plan::new(case) else { return Ok(false) };
    refusal::predict(&plan);
    let points = plan.hull().volume(&case.space.axes().collect::<Vec<_>>());
    if points < 1 << 16 {
        lint(&plan);
    }
    let is_small = points < 1 << 10 && plan.buffers().all(|buffer| buffer.cells() < 1 << 12);
    if is_small && let Ok(inputs) = Inputs::new(&plan) {
        // Either may decline a case, and neither may panic.
        _ = interpret(&plan, &inputs);
        _ = define(&plan, &inputs);
    }
    Ok(true)
}
