//! The `lnn` command. Each of these uses only those after it: `commands`, `output`, `source`,
//! `import`, `input`.

mod commands;
mod database;
mod flags;
mod import;
mod input;
mod output;
mod partitions;
mod report;
mod source;

use std::process::ExitCode;

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match commands::run() {
        Err(error) if !report::is_closed_pipe(&error) => {
            report::failure(&error);
            ExitCode::from(if error.is::<report::Usage>() { 2 } else { 1 })
        }
        _ => ExitCode::SUCCESS,
    }
}
