//! The tests that link the backends, in one binary so that they link once.
