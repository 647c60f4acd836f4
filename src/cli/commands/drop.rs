use crate::cli::database;

/// Remove a dataset's triggers and cache, and keep its table
#[derive(clap::Args)]
pub struct Arguments {
    /// The database
    db: std::path::PathBuf,
    /// The dataset
    name: String,
}

pub fn run(Arguments { db, name }: &Arguments) -> anyhow::Result<()> {
    Ok(database::open(db)?.query_row("SELECT lnn_drop(?)", [name], |_| Ok(()))?)
}
