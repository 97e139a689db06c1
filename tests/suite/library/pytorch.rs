//! Holds each built-in reference to PyTorch, on the CPU and in f64.
//!
//! `pytorch.py` reads a line of JSON for each problem, and then the cells of its buffers.

use std::fmt::Debug;
use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};

use serde::Serialize;
use serde_json::json;
use tilecheck::operations::{self, Activation, Interpolation, Nan, Packed, Pass, Placement};
use tilecheck::operations::{Pooled, Reduced, Table};
use tilecheck::problem::Types;
use tilecheck::proptest::strategy::{Strategy, ValueTree};
use tilecheck::proptest::test_runner::TestRunner;
use tilecheck::reference::Problems;
use tilecheck::strategy::Sizes;

use crate::support::{Ran, project};

const PROBLEMS: u64 = 200;
const F32: Types = Types::F32;

struct Sender<'a> {
    pipe: &'a mut dyn Write,
    /// What is added to each output's last cell, to show that a wrong reference is caught.
    error: f64,
}

impl Sender<'_> {
    fn send<P: Clone + Debug + Serialize>(&mut self, label: String, problems: Problems<Sizes<P>>) {
        let kind = std::any::type_name::<P>().rsplit("::").next();
        let mut runner = TestRunner::deterministic();
        for seed in 0..PROBLEMS {
            let problem = problems.strategy().new_tree(&mut runner).unwrap().current();
            let mut buffers = problems.evaluate(&problem, seed).unwrap();
            for output in buffers.outputs.values_mut() {
                *output.last_mut().unwrap() += self.error;
            }
            let [inputs, outputs] = [&buffers.inputs, &buffers.outputs].map(|arrays| {
                arrays.iter().map(|(name, array)| (name, array.shape())).collect::<Vec<_>>()
            });
            let line = json!({
                "label": label, "kind": kind, "problem": problem, "inputs": inputs, "outputs": outputs,
            });
            writeln!(self.pipe, "{line}").unwrap();
            for array in buffers.inputs.values().chain(buffers.outputs.values()) {
                for cell in array.as_slice().unwrap() {
                    self.pipe.write_all(&cell.to_le_bytes()).unwrap();
                }
            }
        }
    }
}

fn ask_pytorch(error: f64, send: fn(&mut Sender)) -> Ran {
    let python = std::env::var_os("TILECHECK_PYTHON").unwrap_or("python3".into());
    let has_torch = Command::new(&python).args(["-c", "import numpy, torch"]).status();
    assert!(
        has_torch.is_ok_and(|status| status.success()),
        "set TILECHECK_PYTHON to a Python with torch"
    );
    let mut command = Command::new(python);
    command.arg(project("tests/suite/library/pytorch.py"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    send(&mut Sender { pipe: &mut BufWriter::new(child.stdin.take().unwrap()), error });
    child.wait_with_output().unwrap().into()
}

fn every_operation(sender: &mut Sender) {
    sender.send("matmul".into(), operations::matmul(F32));
    for &activation in Activation::ALL {
        sender.send(format!("matmul, {activation}"), operations::fused_matmul(activation, F32));
    }
    for &packed in Packed::ALL {
        sender.send(format!("scaled matmul, {packed}"), operations::scaled_matmul(packed, F32));
    }
    for &table in Table::ALL {
        sender.send(format!("routed matmul, {table}"), operations::routed_matmul(table, F32));
    }
    for &pass in Pass::ALL {
        sender.send(format!("convolution, {pass}"), operations::convolution(pass, 2, F32));
    }
    for &pooled in Pooled::ALL {
        for &placement in Placement::ALL {
            let problems = operations::pooling(pooled, placement, 2, F32);
            sender.send(format!("pooling, {pooled}, {placement}"), problems);
        }
    }
    for &reduced in Reduced::ALL {
        sender.send(format!("reduction, {reduced}"), operations::reduction(reduced, F32));
    }
    let ignoring = operations::reduction(Reduced::Max, F32).fix(|p| p.nan = Nan::Ignored);
    sender.send("reduction, max, NaN ignored".into(), ignoring);
    sender.send("softmax".into(), operations::softmax(F32));
    sender.send("layer norm".into(), operations::layer_norm(F32));
    for interpolation in [Interpolation::Linear, Interpolation::Cubic] {
        sender.send(format!("resize, {interpolation}"), operations::resize(interpolation, F32));
    }
    // PyTorch finds a nearest pixel in f32, which can round a whole position down.
    let is_never_whole = |from: usize, to: usize| (1..to).all(|at| !(at * from).is_multiple_of(to));
    let nearest = operations::resize(Interpolation::Nearest, F32).requiring(move |p| {
        (0..2).all(|axis| {
            p.input[axis] * p.output[axis] < 1 << 20
                && is_never_whole(p.input[axis], p.output[axis])
        })
    });
    sender.send("resize, nearest".into(), nearest);
    sender.send("attention".into(), operations::attention(F32));
}

#[test]
#[ignore = "a long check"]
fn every_built_in_reference_agrees_with_pytorch_and_a_wrong_one_does_not() {
    let right = ask_pytorch(0.0, every_operation);
    println!("{}", right.stdout);
    right.exits(0).says(&format!("attention: {PROBLEMS} of {PROBLEMS} agree"));
    let softmax = |sender: &mut Sender| sender.send("softmax".into(), operations::softmax(F32));
    ask_pytorch(1e-6, softmax).exits(1).says(&format!("softmax: 0 of {PROBLEMS} agree"));
}
