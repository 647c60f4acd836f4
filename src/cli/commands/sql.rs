use anyhow::Result;
use clap::Args;
use rusqlite::{Batch, fallible_iterator::FallibleIterator};

use crate::cli::output::{Printing, print};
use crate::cli::report::is_closed_pipe;
use crate::cli::source::{self, Purpose, Source};

/// Run SQL with the lnn functions loaded
#[derive(Args)]
#[command(after_help = "\
Example:
  lnn sql stations.csv \"SELECT lnn_coverage('stations', 300, -73.99, 40.73)\"")]
pub struct Arguments {
    #[command(flatten)]
    output: Printing,
    #[command(flatten)]
    source: Source,
    /// One or more statements
    #[arg(value_name = "SQL")]
    statements: String,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let connection = source::open(&arguments.source, Purpose::Statements)?;
    let mut statements = Batch::new(&connection, &arguments.statements);
    while let Some(mut statement) = statements.next()? {
        match print(&mut statement, arguments.output.format()) {
            // The reader has left, but the statements that follow may write.
            Err(error) if is_closed_pipe(&error) => {}
            result => result?,
        }
    }
    anyhow::ensure!(connection.is_autocommit(), "a transaction had no COMMIT and was rolled back");
    Ok(())
}
