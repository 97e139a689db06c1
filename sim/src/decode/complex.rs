//! Complex numbers, as arithmetic on their two parts.

use super::decoder::{Decoded, Decoder, Node};
use crate::number::{Integer, Number};
use crate::program::Slot;
use crate::stop::Stop;

/// A real part and an imaginary one.
type Complex = [Slot; 2];

/// Writes arithmetic on one type of part.
struct Parts<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    number: Number,
}

impl Decoder<'_> {
    pub fn complex(&mut self, node: &Node<'_>, number: Number) -> Decoded {
        let mut parts = Parts { decoder: self, number };
        let mut outputs = Vec::new();
        for first in (0..node.inputs[0].len()).step_by(2) {
            let operand =
                |input: &Vec<Slot>| [first, first + 1].map(|part| input[part % input.len()]);
            let operands: Vec<_> = node.inputs.iter().map(operand).collect();
            let name = node.name.trim_start_matches("f_").trim_start_matches("c_");
            outputs.extend(parts.op(name, &operands)?.ok_or_else(|| node.unsupported())?);
        }
        Ok(outputs)
    }
}

impl Parts<'_, '_> {
    fn op(&mut self, name: &str, operands: &[Complex]) -> Result<Option<Vec<Slot>>, Stop> {
        Ok(Some(match (name, operands) {
            ("real", &[[real, _]]) => vec![real],
            ("imag", &[[_, imaginary]]) => vec![imaginary],
            ("abs", &[a]) => vec![self.real("hypot", &a)?],
            ("conj", &[[real, imaginary]]) => vec![real, self.real("neg", &[imaginary])?],
            ("neg", &[a]) => self.each("neg", a, a)?.into(),
            ("add" | "sub", &[a, b]) => self.each(name, a, b)?.into(),
            ("mul", &[a, b]) => self.multiply(a, b)?.into(),
            ("div", &[a, b]) => self.divide(a, b)?.into(),
            ("fma", &[a, b, c]) => {
                let product = self.multiply(a, b)?;
                self.each("add", product, c)?.into()
            }
            ("equal" | "not_equal", &[a, b]) => {
                let answers = self.each(name, a, b)?;
                let join = if name == "equal" { "and" } else { "or" };
                vec![self.decoder.apply(join, Number::Integer(Integer::BOOL), &answers)?]
            }
            ("exp", &[a]) => self.exponential(a)?.into(),
            ("log", &[a]) => self.logarithm(a)?.into(),
            ("sqrt", &[a]) => self.root(a)?.into(),
            ("powf", &[a, b]) => {
                let logarithm = self.logarithm(a)?;
                let product = self.multiply(b, logarithm)?;
                self.exponential(product)?.into()
            }
            ("sin", &[a]) => self.products(a, [["sin", "cosh"], ["cos", "sinh"]])?.into(),
            ("cos", &[a]) => {
                let [real, imaginary] = self.products(a, [["cos", "cosh"], ["sin", "sinh"]])?;
                vec![real, self.real("neg", &[imaginary])?]
            }
            ("tanh", &[[real, imaginary]]) => {
                // tanh(x + iy) = (tanh x + i tan y) / (1 + i tanh x tan y)
                let above = [self.real("tanh", &[real])?, self.real("tan", &[imaginary])?];
                let one = self.decoder.builder.constant(self.number.encode(1.0));
                let below = [one, self.real("mul", &above)?];
                self.divide(above, below)?.into()
            }
            _ => return Ok(None),
        }))
    }

    fn real(&mut self, name: &str, operands: &[Slot]) -> Result<Slot, Stop> {
        self.decoder.apply(name, self.number, operands)
    }

    fn each(&mut self, name: &str, a: Complex, b: Complex) -> Result<Complex, Stop> {
        Ok([self.real(name, &[a[0], b[0]])?, self.real(name, &[a[1], b[1]])?])
    }

    fn multiply(&mut self, a: Complex, b: Complex) -> Result<Complex, Stop> {
        let alike = self.each("mul", a, b)?;
        let crossed = self.each("mul", a, [b[1], b[0]])?;
        Ok([self.real("sub", &alike)?, self.real("add", &crossed)?])
    }

    fn divide(&mut self, a: Complex, b: Complex) -> Result<Complex, Stop> {
        // Dividing by the magnitude twice keeps its square from overflowing.
        let magnitude = [self.real("hypot", &b)?; 2];
        let conjugate = [b[0], self.real("neg", &[b[1]])?];
        let direction = self.each("div", conjugate, magnitude)?;
        let product = self.multiply(a, direction)?;
        self.each("div", product, magnitude)
    }

    /// For each part of the result, a function of the real part times one of the imaginary.
    fn products(&mut self, a: Complex, functions: [[&str; 2]; 2]) -> Result<Complex, Stop> {
        let mut result = a;
        for (part, [of_real, of_imaginary]) in result.iter_mut().zip(functions) {
            let factors = [self.real(of_real, &a[..1])?, self.real(of_imaginary, &a[1..])?];
            *part = self.real("mul", &factors)?;
        }
        Ok(result)
    }

    fn exponential(&mut self, a: Complex) -> Result<Complex, Stop> {
        self.products(a, [["exp", "cos"], ["exp", "sin"]])
    }

    fn logarithm(&mut self, a: Complex) -> Result<Complex, Stop> {
        let magnitude = self.real("hypot", &a)?;
        Ok([self.real("log", &[magnitude])?, self.real("arc_tan2", &[a[1], a[0]])?])
    }

    fn root(&mut self, a: Complex) -> Result<Complex, Stop> {
        let half = self.decoder.builder.constant(self.number.encode(0.5));
        let logarithm = self.logarithm(a)?;
        let halved = self.each("mul", logarithm, [half; 2])?;
        self.exponential(halved)
    }
}
