//! What the bits of each field stand for.

use std::io::Read;
use std::process::{Command, Stdio};

use tilecheck_interp::Inputs;
use tilecheck_interp::model::{DataStyle, Field};

use crate::{gives, plan};

fn codes(field: Field) -> impl Iterator<Item = u32> {
    // An f32 is its own bits, so some of them do.
    let step = if field == Field::F32 { 65_521 } else { 1 };
    (0..=u32::MAX >> (32 - field.bits())).step_by(step)
}

#[test]
fn the_small_floats_have_their_published_values() {
    let e2m1: Vec<_> = (0..8).map(|code| Field::E2m1.decode(code)).collect();
    assert_eq!(e2m1, [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0]);
    assert_eq!([0x01, 0x7e, 0xb8].map(|code| Field::E4m3.decode(code)), [1.0 / 512.0, 448.0, -1.0]);
    assert_eq!([0x7b, 0xfc].map(|code| Field::E5m2.decode(code)), [57344.0, f32::NEG_INFINITY]);
    assert_eq!([0, 127].map(|code| Field::Ue8m0.decode(code)), [f32::from_bits(1 << 22), 1.0]);
    assert_eq!([0x7, 0x8, 0xff].map(|code| Field::I4.decode(code)), [7.0, -8.0, -1.0]);
}

#[test]
fn a_field_encodes_its_own_values_and_no_others() {
    for &field in Field::ALL {
        for code in codes(field) {
            let value = field.decode(code);
            if value.is_nan() {
                assert!(field.decode(field.encode(value).unwrap()).is_nan());
                continue;
            }
            assert_eq!(field.encode(value), Some(code), "{field} {value}");
            if field != Field::F32 && value.is_finite() {
                assert_eq!(field.encode(value.next_up()), None, "{field} {value}");
            }
        }
    }
    assert_eq!([8.0, -9.0, f32::NAN].map(|value| Field::I4.encode(value)), [None; 3]);
    assert_eq!([480.0, 512.0, f32::INFINITY].map(|value| Field::E4m3.encode(value)), [None; 3]);
    assert_eq!([0.0, -1.0, 3.0].map(|value| Field::Ue8m0.encode(value)), [None; 3]);
}

#[test]
fn generated_values_are_in_their_field_and_vary() {
    for &field in Field::ALL {
        for style in DataStyle::ALL {
            let plan = plan(&format!(
                "op = 'copy'\nspace = 'k=256'\ngenerate = '{style}'\nout = {{ dims = ['k'] }}\n\
                 lhs = {{ dims = ['k'], packed = '{field}', scales = [{{ dims = ['k'], packed = '{field}' }}] }}"
            ));
            let inputs = Inputs::new(&plan).unwrap();
            let values = inputs.tensors()[0].words();
            assert!(values.iter().any(|&word| word != values[0]), "{field} {style}");
            let mut all = values.iter().chain(inputs.scales(0)[0].words());
            assert!(all.all(|word| field.encode(word.f32()).is_some()), "{field} {style}");
        }
    }
}

#[test]
fn a_codebook_is_looked_up_before_the_scales_and_a_masked_value_is_zero() {
    let lhs = "dims = ['m', 'k'], packed = 'u2', codebook = [5, -1.5, 0.25, 8], boundary = 'zero', \
               shape = [1, 16], values = [3, 0, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], \
               scales = [{ dims = ['0'], values = [2] }]";
    let text = format!(
        "op = 'copy'\nspace = 'm=2, k=4'\nlhs = {{ {lhs} }}\nout = {{ dims = ['m', 'k'] }}"
    );
    gives(&text, &[16.0, 10.0, -3.0, 0.5, 0.0, 0.0, 0.0, 0.0]);
}

/// The codes that are compared at once.
const BATCH: u64 = 1 << 14;

/// Writes, for each code of the type that it is given, the bytes of the equal f32.
const ML_DTYPES: &str = "
import sys, ml_dtypes, numpy as np
name, count, batch = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
dtype = np.dtype(getattr(ml_dtypes, name, None) or getattr(np, name))
steps = np.arange(batch, dtype=f'u{dtype.itemsize}')
for first in range(0, count, batch):
    sys.stdout.buffer.write((steps + first).view(dtype).astype(np.float32).tobytes())
";

/// A field's type in ml_dtypes, or else in NumPy, which ml_dtypes extends.
fn dtype(field: Field) -> &'static str {
    match field {
        Field::I8 => "int8",
        Field::I4 => "int4",
        Field::I2 => "int2",
        Field::E2m1 => "float4_e2m1fn",
        Field::E4m3 => "float8_e4m3fn",
        Field::E5m2 => "float8_e5m2",
        Field::Ue8m0 => "float8_e8m0fnu",
        Field::F16 => "float16",
        Field::Bf16 => "bfloat16",
        Field::F32 => "float32",
        // Two codes of `uint2` are all of a 1-bit index's.
        Field::U1 | Field::U2 => "uint2",
        Field::U4 => "uint4",
        Field::U8 => "uint8",
        other => panic!("name the type of `{other}` in ml_dtypes"),
    }
}

#[test]
#[ignore = "a long check: it needs `python3`, or `$TILECHECK_PYTHON`, with the package ml_dtypes"]
fn every_code_of_every_field_decodes_as_in_ml_dtypes() {
    let python = std::env::var("TILECHECK_PYTHON").unwrap_or("python3".into());
    for &field in Field::ALL {
        let count = 1u64 << field.bits();
        let batch = BATCH.min(count);
        let arguments = ["-c", ML_DTYPES, dtype(field), &count.to_string(), &batch.to_string()];
        let mut child =
            Command::new(&python).args(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let mut written = child.stdout.take().unwrap();
        let mut values = vec![[0; 4]; batch as usize];
        for first in (0..count).step_by(batch as usize) {
            written.read_exact(values.as_flattened_mut()).expect("Python gives each code a value");
            for (code, &bytes) in (first..).zip(&values) {
                let decoded = field.decode(code as u32);
                let expected = f32::from_ne_bytes(bytes);
                let is_same = decoded.to_bits() == expected.to_bits()
                    || (decoded.is_nan() && expected.is_nan());
                assert!(is_same, "{field} {code:#x} gives {decoded}, and not {expected}");
            }
        }
        assert!(child.wait().unwrap().success());
        println!("{field}: all {count} codes agree");
    }
}
