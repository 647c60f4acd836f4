use crate::cli::database;
use crate::cli::report::{self, Progress};

/// Build the index of each dataset and store it in the cache
#[derive(clap::Args)]
pub struct Arguments {
    /// The database
    db: std::path::PathBuf,
    /// The datasets [default: all]
    names: Vec<String>,
}

pub fn run(Arguments { db, names }: &Arguments) -> anyhow::Result<()> {
    let connection = database::open(db)?;
    for name in if names.is_empty() { database::datasets(&connection, db)? } else { names.clone() }
    {
        let progress = Progress::spinner("rebuilding");
        let built = connection.rebuild(&name, &|stage| progress.stage(stage))?;
        drop(progress);
        report::indexed(&name, &built)?;
    }
    Ok(())
}
