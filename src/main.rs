//! The `tilecheck` program.

fn main() -> std::process::ExitCode {
    tilecheck::cli::main()
}
