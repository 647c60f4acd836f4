//! Excel workbooks, through `calamine`.

use std::io::Cursor;

use anyhow::{Result, ensure};
use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::header;
use super::reader::{Input, Request};
use super::rows::{Cell, MAX_COLUMNS, Rows};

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
    let (mut rows, mut width, mut line) = (Rows::default(), 0, 0);
    while let Some(cell) = reader.next_cell()?.filter(|_| rows.len() < limit) {
        let (row, column) = cell.get_position();
        if u64::from(row) + 1 != line {
            rows.end_row(line);
            (line, width) = (u64::from(row) + 1, 0);
        }
        if *cell.get_value() != DataRef::Empty {
            ensure!(
                column < MAX_COLUMNS as u32,
                "row {line} is over the limit of {MAX_COLUMNS} columns"
            );
            (width..column).for_each(|_| rows.push(Cell::Empty));
            push(&mut rows, cell.get_value());
            width = column + 1;
        }
    }
    rows.end_row(line);
    rows.drop_margin();
    Ok(rows)
}

fn push(rows: &mut Rows, value: &DataRef) {
    match *value {
        DataRef::Empty => rows.push(Cell::Empty),
        DataRef::Int(number) => rows.push(Cell::Integer(number)),
        DataRef::Float(real) if real as i64 as f64 == real => rows.push(Cell::Integer(real as i64)),
        DataRef::Float(real) => rows.push(Cell::Real(real)),
        DataRef::Bool(truth) => rows.push(Cell::Integer(truth.into())),
        DataRef::SharedString(text) => rows.push(Cell::Raw(text)),
        DataRef::String(ref text) => rows.push(Cell::Raw(text)),
        DataRef::DateTimeIso(ref text) | DataRef::DurationIso(ref text) => {
            rows.push(Cell::Text(text))
        }
        DataRef::DateTime(ref moment) => rows.push(Cell::Text(&iso_8601(moment))),
        DataRef::Error(ref error) => rows.push(Cell::Text(&error.to_string())),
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
