//! Ops that work on each scalar of a vector, and those that combine a vector's scalars.

use super::decoder::{Decoded, Decoder, Node};
use crate::number::{FloatOp, Integer, IntegerOp, Number};
use crate::program::{Operation, Slot};
use crate::stop::Stop;

/// The operation that an op's name stands for on a type. Atomics and planes use the same names.
pub fn operation(name: &str, number: Number) -> Option<Operation> {
    let prefixes = ["i_", "s_", "u_", "f_", "bool_"];
    let name = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    match number {
        _ if name == "exchange" => Some(Operation::Replace),
        // Every backend compares the small floats by their bits.
        Number::Float(float) if float.size() == 1 && matches!(name, "equal" | "not_equal") => {
            Some(Operation::Integer(integer_op(name)?, Integer::unsigned(8)))
        }
        Number::Integer(integer) => Some(Operation::Integer(integer_op(name)?, integer)),
        Number::Float(float) => Some(Operation::Float(float_op(name)?, float)),
    }
}

fn integer_op(name: &str) -> Option<IntegerOp> {
    Some(match name {
        "add" | "sum" => IntegerOp::Add,
        "sub" => IntegerOp::Sub,
        "mul" | "prod" => IntegerOp::Mul,
        "mul_hi" => IntegerOp::MulHigh,
        "div" => IntegerOp::Div,
        "rem" => IntegerOp::Rem,
        "mod_floor" => IntegerOp::ModFloor,
        "saturating_s_add" | "saturating_u_add" => IntegerOp::SaturatingAdd,
        "saturating_s_sub" | "saturating_u_sub" => IntegerOp::SaturatingSub,
        "min" => IntegerOp::Min,
        "max" => IntegerOp::Max,
        "neg" => IntegerOp::Neg,
        "abs" => IntegerOp::Abs,
        "and" | "all" => IntegerOp::And,
        "or" | "any" => IntegerOp::Or,
        "xor" => IntegerOp::Xor,
        "not" => IntegerOp::Not,
        "shl" => IntegerOp::ShiftLeft,
        "shr" => IntegerOp::ShiftRight,
        "equal" => IntegerOp::Equal,
        "not_equal" => IntegerOp::NotEqual,
        "less_than" => IntegerOp::Less,
        "less_than_or_equal" => IntegerOp::LessOrEqual,
        "count_ones" => IntegerOp::CountOnes,
        "reverse_bits" => IntegerOp::ReverseBits,
        "leading_zeros" => IntegerOp::LeadingZeros,
        "trailing_zeros" => IntegerOp::TrailingZeros,
        "find_first_set" => IntegerOp::FindFirstSet,
        "powi" => IntegerOp::Power,
        "dp4a" => IntegerOp::DotOfBytes,
        _ => return None,
    })
}

fn float_op(name: &str) -> Option<FloatOp> {
    Some(match name {
        "add" | "sum" => FloatOp::Add,
        "sub" => FloatOp::Sub,
        "mul" | "prod" => FloatOp::Mul,
        "div" => FloatOp::Div,
        "fma" => FloatOp::Fma,
        "neg" => FloatOp::Neg,
        "abs" => FloatOp::Abs,
        "equal" => FloatOp::Equal,
        "not_equal" => FloatOp::NotEqual,
        "less_than" => FloatOp::Less,
        "less_than_or_equal" => FloatOp::LessOrEqual,
        "is_nan" => FloatOp::Test(f64::is_nan),
        "is_inf" => FloatOp::Test(f64::is_infinite),
        "min" => FloatOp::Binary(|a, b| extreme(a, b, a.total_cmp(&b).is_le())),
        "max" => FloatOp::Binary(|a, b| extreme(a, b, a.total_cmp(&b).is_ge())),
        "min_nan" => FloatOp::Binary(|a, b| extreme_or_nan(a, b, a.total_cmp(&b).is_le())),
        "max_nan" => FloatOp::Binary(|a, b| extreme_or_nan(a, b, a.total_cmp(&b).is_ge())),
        "rem" => FloatOp::Binary(|a, b| a % b),
        "mod_floor" => FloatOp::Binary(|a, b| a - b * (a / b).floor()),
        "powf" => FloatOp::Binary(libm::pow),
        "powi" => FloatOp::IntegerPower,
        "arc_tan2" => FloatOp::Binary(libm::atan2),
        "hypot" => FloatOp::Binary(libm::hypot),
        "rhypot" => FloatOp::Binary(|a, b| libm::hypot(a, b).recip()),
        _ => FloatOp::Unary(function(name)?),
    })
}

/// Functions of one float. They are `libm`'s, so that every host gives the same bits.
fn function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "exp" => libm::exp,
        "expm1" => libm::expm1,
        "log" => libm::log,
        "log1p" => libm::log1p,
        "sin" => libm::sin,
        "cos" => libm::cos,
        "tan" => libm::tan,
        "sinh" => libm::sinh,
        "cosh" => libm::cosh,
        "tanh" => libm::tanh,
        "arcsin" => libm::asin,
        "arccos" => libm::acos,
        "arctan" => libm::atan,
        "arcsinh" => libm::asinh,
        "arccosh" => libm::acosh,
        "arctanh" => libm::atanh,
        "erf" => libm::erf,
        "degrees" => f64::to_degrees,
        "radians" => f64::to_radians,
        "sqrt" => f64::sqrt,
        "rsqrt" => |value| value.sqrt().recip(),
        "cbrt" => libm::cbrt,
        "rcbrt" => |value| libm::cbrt(value).recip(),
        "recip" => f64::recip,
        "round" => f64::round_ties_even,
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "trunc" => f64::trunc,
        _ => return None,
    })
}

/// The first value if it wins, and else the second. A NaN always loses.
fn extreme(a: f64, b: f64, a_wins: bool) -> f64 {
    if b.is_nan() || (a_wins && !a.is_nan()) { a } else { b }
}

/// The first value if it wins, and else the second. A NaN always wins.
fn extreme_or_nan(a: f64, b: f64, a_wins: bool) -> f64 {
    if a.is_nan() || (a_wins && !b.is_nan()) { a } else { b }
}

impl Decoder<'_> {
    pub fn arithmetic(&mut self, node: &Node<'_>) -> Decoded {
        let shape = self.shape(*node.operands.first().ok_or_else(|| node.unsupported())?)?;
        if shape.element.is_complex() {
            return self.complex(node, shape.number);
        }
        let mut outputs = Vec::new();
        for index in 0..self.result_shape(node)?.count {
            // A scalar operand goes with each of a vector's scalars.
            let operands: Vec<_> =
                node.inputs.iter().map(|input| input[index % input.len()]).collect();
            outputs.push(self.apply(node.name, shape.number, &operands)?);
        }
        Ok(outputs)
    }

    /// Applies the operation of some name to scalars of one type.
    pub fn apply(&mut self, name: &str, number: Number, operands: &[Slot]) -> Result<Slot, Stop> {
        if name.contains("greater") {
            return self.apply(
                &name.replace("greater", "less"),
                number,
                &[operands[1], operands[0]],
            );
        }
        if name.contains("clamp") {
            let lowered =
                self.apply(&name.replace("clamp", "min"), number, &[operands[0], operands[2]])?;
            return self.apply(&name.replace("clamp", "max"), number, &[lowered, operands[1]]);
        }
        let unsupported = || Stop::unsupported(format_args!("the op `{name}` on {number:?}"));
        Ok(self.builder.compute(operation(name, number).ok_or_else(unsupported)?, operands))
    }

    pub fn vector(&mut self, node: &Node<'_>) -> Decoded {
        let number = self.shape(node.operands[0])?.number;
        let scalars = &node.inputs[0];
        match node.name {
            "broadcast" => Ok(scalars.repeat(self.result_shape(node)?.count / scalars.len())),
            "extract_dynamic" => {
                let mut items = scalars.chunks(self.result_shape(node)?.count);
                let mut chosen = items.next().unwrap_or_default().to_vec();
                for (position, item) in (1..).zip(items) {
                    chosen = self.choose_at(node.scalar(1), position, item, &chosen);
                }
                Ok(chosen)
            }
            "insert_dynamic" => {
                let value = &node.inputs[1];
                let items = (0..).zip(scalars.chunks(value.len()));
                Ok(items
                    .flat_map(|(position, old)| {
                        self.choose_at(node.scalar(2), position, value, old)
                    })
                    .collect())
            }
            "i_sum" | "f_sum" => Ok(vec![self.sum(number, scalars)?]),
            "s_dot" | "u_dot" | "f_dot" => Ok(vec![self.dot(number, scalars, &node.inputs[1])?]),
            "magnitude" => Ok(vec![self.magnitude(number, scalars)?]),
            "normalize" => {
                let magnitude = self.magnitude(number, scalars)?;
                scalars
                    .iter()
                    .map(|&scalar| self.apply("div", number, &[scalar, magnitude]))
                    .collect()
            }
            _ => Err(node.unsupported()),
        }
    }

    /// `chosen` where an index equals a position, and else `other`.
    fn choose_at(
        &mut self,
        index: Slot,
        position: u64,
        chosen: &[Slot],
        other: &[Slot],
    ) -> Vec<Slot> {
        let is_there = self.builder.with_constant(IntegerOp::Equal, Integer::U64, index, position);
        let pairs = chosen.iter().zip(other);
        pairs
            .map(|(&chosen, &other)| {
                self.builder.compute(Operation::Select, &[is_there, chosen, other])
            })
            .collect()
    }

    fn sum(&mut self, number: Number, terms: &[Slot]) -> Result<Slot, Stop> {
        terms[1..].iter().try_fold(terms[0], |sum, &term| self.apply("add", number, &[sum, term]))
    }

    fn dot(&mut self, number: Number, left: &[Slot], right: &[Slot]) -> Result<Slot, Stop> {
        let products: Decoded =
            left.iter().zip(right).map(|(&a, &b)| self.apply("mul", number, &[a, b])).collect();
        self.sum(number, &products?)
    }

    fn magnitude(&mut self, number: Number, scalars: &[Slot]) -> Result<Slot, Stop> {
        let square = self.dot(number, scalars, scalars)?;
        self.apply("sqrt", number, &[square])
    }
}
