//! Checks.
#[doc(hidden)] pub mod cli;
#[doc(hidden)] pub mod findings;
#[doc(hidden)] pub mod generate;
mod judge; mod output; mod probe; mod report; mod shrink; mod sweep; mod worker;
mod export { #[derive(Debug, thiserror::Error)] #[error("x")] pub struct ExportError; pub fn export(_: &tilecheck_interp::CaseFile, _: tilecheck_kernels::Backend) -> Result<String, ExportError> { Err(ExportError) } }
mod show { #[derive(serde::Serialize)] pub struct Owners; impl Owners { pub fn new(_: &tilecheck_interp::Plan) -> Result<Self, tilecheck_interp::TooLarge> { Ok(Self) } pub fn text(&self, _: &tilecheck_interp::Plan) -> String { String::new() } } pub fn page(_: &tilecheck_interp::CaseFile, _: &tilecheck_interp::Plan) -> Result<String, tilecheck_interp::ExplainError> { Ok(String::new()) } }
