//! Excel workbooks, through `calamine`.

use std::io::Cursor;

use anyhow::{Result, ensure};
use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::{Input, MAX_COLUMNS, Request, Rows, header};

type Workbook = Xlsx<Cursor<Vec<u8>>>;

/// Reads the sheet that was asked for, or else the one whose header has the wanted names.
pub fn read(bytes: Vec<u8>, request: &Request) -> Result<Input> {
    let mut workbook = Workbook::new(Cursor::new(bytes))?;
    let sheets =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets = sheets.filter(|s| request.layer.is_some() || s.visible == SheetVisible::Visible);
    let mut names: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    if request.layer.is_none() {
        let mut scores = Vec::new();
        for name in &names {
            let top = read_sheet(&mut workbook, name, header::SEARCHED_ROWS)?;
            scores.push(header::find(&top, &request.wanted).map(|(_, names)| names));
        }
        let best = scores.iter().copied().max();
        let mut scores = scores.into_iter();
        names.retain(|_| scores.next() == best);
    }
    let name = request.choose_layer("sheet", &names)?;
    Input::below_header(read_sheet(&mut workbook, name, usize::MAX)?, "row", request)
}

/// Reads cell by cell: a dense range would be huge for one stray cell in a far corner.
fn read_sheet(workbook: &mut Workbook, name: &str, limit: usize) -> Result<Rows> {
    let mut reader = workbook.worksheet_cells_reader(name)?;
    let (mut rows, mut cells, mut line) = (Rows::default(), Vec::new(), 0);
    while let Some(cell) = reader.next_cell()?.filter(|_| rows.len() < limit) {
        let (row, column) = cell.get_position();
        if u64::from(row) + 1 != line {
            rows.push(line, cells.drain(..));
            line = u64::from(row) + 1;
        }
        let (column, text) = (column as usize, text(cell.get_value()));
        if !text.is_empty() {
            ensure!(column < MAX_COLUMNS, "row {line} is over the limit of {MAX_COLUMNS} columns");
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = text;
        }
    }
    rows.push(line, cells);
    rows.drop_margin();
    Ok(rows)
}

fn text(value: &DataRef) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) if number.fract() == 0.0 => number.to_string(),
        DataRef::Float(number) => zmij::Buffer::new().format(*number).to_owned(),
        DataRef::Bool(truth) => u8::from(*truth).to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::DateTime(moment) => iso_8601(moment),
        DataRef::Error(error) => error.to_string(),
    }
}

fn iso_8601(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        let seconds = (days.abs() * 86_400.0).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    if days.fract() == 0.0 { date } else { format!("{date} {hour:02}:{minute:02}:{second:02}") }
}
