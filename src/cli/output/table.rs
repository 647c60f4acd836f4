//! An aligned table, for a terminal.

use comfy_table::{CellAlignment, LineStyle, Table, TableStyle};

use crate::cli::report::printable;

/// Starts a field that is text, and so aligned to the left.
const TEXT_MARK: char = '\u{2}';

pub fn text_field(text: &str) -> String {
    format!("{TEXT_MARK}{text}")
}

/// Aligns `rows`, which are lines with tabs between their fields.
pub fn page<'a>(names: impl Iterator<Item = &'a str>, rows: &[u8]) -> String {
    let mut table = Table::new();
    table.load_style(TableStyle::new().header_separator(LineStyle::new(' ', '-', ' ', ' ')));
    let names: Vec<String> = names.map(printable).collect();
    let mut is_numeric = vec![true; names.len()];
    table.set_header(names);
    for line in String::from_utf8_lossy(rows).lines() {
        for (field, is_numeric) in line.split('\t').zip(&mut is_numeric) {
            *is_numeric &= !field.starts_with(TEXT_MARK);
        }
        table.add_row(line.split('\t').map(|field| field.trim_start_matches(TEXT_MARK)));
    }
    for (column, is_numeric) in table.column_iter_mut().zip(is_numeric) {
        if is_numeric {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
