//! An operation over a space, its operands and its schedule.

use serde::{Deserialize, Serialize};

use super::{Chain, Kernel, Operand, Profile, Space};

crate::keywords! {
    /// What is computed for each cell of the output.
    Op {
        /// The sum of `lhs · rhs`.
        SumProd = "sum-prod",
        /// The least `lhs + rhs`.
        MinSum = "min-sum",
        /// The greatest `lhs + rhs`.
        MaxSum = "max-sum",
        /// The sum of `lhs`.
        Sum = "sum",
        /// The product of `lhs`.
        Prod = "prod",
        /// The least `lhs`.
        Min = "min",
        /// The greatest `lhs`.
        Max = "max",
        /// `lhs` itself.
        Copy = "copy",
    }
}

crate::keywords! {
    /// How a cell's terms are combined.
    Monoid {
        /// Addition, from 0.
        Sum = "sum",
        /// Multiplication, from 1.
        Prod = "prod",
        /// The minimum, from the largest finite value.
        Min = "min",
        /// The maximum, from the lowest finite value.
        Max = "max",
    }
}

crate::keywords! {
    /// An operand's place in a case.
    Role {
        /// The first input, which every operation has.
        Lhs = "lhs",
        /// The second input, which only a contraction has.
        Rhs = "rhs",
        /// The buffer that is written.
        Out = "out",
    }
}

crate::keywords! {
    /// The kind of values generated for an input that gives none.
    #[derive(Default)]
    DataStyle {
        /// Finite values of ordinary size, with every bit of the significand drawn.
        #[default]
        Ordinary = "ordinary",
        /// Small integers, whose partial results are exact in any order.
        Exact = "exact",
        /// Finite values over a wide range of exponents, subnormals and signed zeros included.
        Wide = "wide",
        /// As `wide`, with some infinities and NaN.
        Special = "special",
    }
}

/// Everything that the interpreter or a backend needs to compute one output.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// What is computed for each cell of the output.
    pub op: Op,
    /// The axes that the operation runs over. Each point of them is one term.
    pub space: Space,
    /// Chains whose levels are joined, outermost first. With none, a plain schedule is picked.
    pub levels: Vec<Chain>,
    /// The seed of the values that are generated for an input that gives none.
    pub seed: u64,
    /// The kind of generated values.
    pub generate: DataStyle,
    /// The first input.
    pub lhs: Operand,
    /// The second input of a contraction.
    pub rhs: Option<Operand>,
    /// The output. Its values are what it holds beforehand.
    pub out: Operand,
    /// The kernel's other choices.
    pub kernel: Kernel,
    /// The device's arithmetic, for commands that have no device.
    pub arithmetic: Option<Profile>,
}

impl Case {
    /// A case with no schedule and every other key at its default.
    pub fn new(op: Op, space: Space, lhs: Operand, rhs: Option<Operand>, out: Operand) -> Self {
        Self {
            op,
            space,
            levels: Vec::new(),
            seed: 0,
            generate: DataStyle::default(),
            lhs,
            rhs,
            out,
            kernel: Kernel::default(),
            arithmetic: None,
        }
    }

    /// The operand in `role`; `None` for the rhs of an operation with one input.
    pub fn operand(&self, role: Role) -> Option<&Operand> {
        match role {
            Role::Lhs => Some(&self.lhs),
            Role::Rhs => self.rhs.as_ref(),
            Role::Out => Some(&self.out),
        }
    }

    /// The operand in `role`, to change.
    pub fn operand_mut(&mut self, role: Role) -> Option<&mut Operand> {
        match role {
            Role::Lhs => Some(&mut self.lhs),
            Role::Rhs => self.rhs.as_mut(),
            Role::Out => Some(&mut self.out),
        }
    }

    /// Every operand, the output last.
    pub fn operands(&self) -> impl Iterator<Item = (Role, &Operand)> + Clone {
        Role::ALL.iter().filter_map(|&role| Some((role, self.operand(role)?)))
    }

    /// The case without the contents of any buffer.
    #[doc(hidden)]
    pub fn without_values(&self) -> Self {
        let mut bare = self.clone();
        for operand in [&mut bare.lhs, &mut bare.out].into_iter().chain(&mut bare.rhs) {
            operand.values = None;
            for scale in &mut operand.scales {
                scale.values = None;
            }
        }
        bare
    }

    /// The one or two inputs.
    pub fn inputs(&self) -> impl Iterator<Item = (Role, &Operand)> + Clone {
        self.operands().filter(|&(role, _)| role.input_index().is_some())
    }
}
