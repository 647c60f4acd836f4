//! The `lnn` command.

fn main() -> std::process::ExitCode {
    lnn::cli::main()
}
