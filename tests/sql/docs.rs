//! The examples in the manual. Each `sql` block runs in turn, and prints the `text` block after it.

use rusqlite::fallible_iterator::FallibleIterator;

use crate::support::Db;

/// What `script` prints: each result under its header, up to the first error.
fn run(db: &Db, script: &str) -> String {
    let (mut printed, mut batch) = (String::new(), rusqlite::Batch::new(db, script));
    while let Some(mut statement) = batch.next().unwrap() {
        let header = statement.column_names().collect::<Vec<_>>().join(" ");
        match Db::rows_of(&mut statement) {
            Ok(rows) => printed += &format!(" {header} {}", rows.replace('|', " ")),
            Err(error) => return format!("{printed} Error: {error}"),
        }
    }
    printed
}

fn check(page: &str) {
    let db = Db::with("");
    let blocks: Vec<&str> = page.split("```").skip(1).step_by(2).collect();
    assert!(blocks.len() >= 4);
    for pair in blocks.chunks(2) {
        let (script, expected) =
            (pair[0].strip_prefix("sql").unwrap(), pair[1].strip_prefix("text").unwrap());
        let printed = run(&db, script);
        assert!(
            printed.split_whitespace().eq(expected.split_whitespace()),
            "{script}\nprinted {printed}"
        );
    }
}

#[test]
fn the_reference_shows_what_its_examples_print() {
    check(include_str!("../../docs/sql.md"));
}

#[test]
fn the_recipes_show_what_they_print() {
    check(include_str!("../../docs/recipes.md"));
}

#[test]
fn the_other_pages_show_what_they_print() {
    check(include_str!("../../docs/travel.md"));
    check(include_str!("../../docs/planning.md"));
    check(include_str!("../../docs/logs.md"));
}
