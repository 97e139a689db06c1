//! What is worked out once for a case, and serves both the terminal and the page.

use tilecheck_interp::{Lint, Plan, TooLarge, lint};

use super::pieces::{self, LEAVES, Piece, STEPS};

/// The pieces of the whole schedule, or why they are not known.
pub enum Whole {
    Followed(Vec<Piece>),
    /// It has too many leaves to try.
    TooLong,
    /// It was tried, and passed a limit.
    GivenUp,
}

pub struct Survey {
    pub found: Lint,
    pub whole: Whole,
}

impl Survey {
    pub fn new(plan: &Plan) -> Result<Self, TooLarge> {
        pieces::narrow_enough(plan)?;
        let hull = pieces::hull(plan);
        let whole = if pieces::leaves(plan, &hull) > LEAVES {
            Whole::TooLong
        } else {
            pieces::reaching(plan, &hull, STEPS).map_or(Whole::GivenUp, Whole::Followed)
        };
        Ok(Self { found: lint(plan), whole })
    }
}
