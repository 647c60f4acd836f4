//! Excel workbooks, through `calamine`.

use std::io::Cursor;

use anyhow::{Result, ensure};
use calamine::{DataRef, Dimensions, ExcelDateTime, Reader, SheetType, SheetVisible, Style, Xlsx};

use super::header;
use super::limit::Limit;
use super::reader::Contents;
use super::request::ReadRequest;
use super::rows::{FileCell, MAX_COLUMNS, Rows};

type Workbook = Xlsx<Cursor<Vec<u8>>>;

/// Reads the sheet that was asked for, or else the one whose header has the wanted names.
pub fn read(bytes: Vec<u8>, limit: &Limit, request: &ReadRequest) -> Result<Contents> {
    let mut workbook = Workbook::new(Cursor::new(bytes))?;
    let sheets =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets = sheets.filter(|s| request.layer.is_some() || s.visible == SheetVisible::Visible);
    let mut names: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    if request.layer.is_none() {
        let mut scores = Vec::new();
        for name in &names {
            let top = read_sheet(&mut workbook, name, header::SEARCHED_ROWS, limit)?;
            scores.push(header::find(&top, request).map(|(_, names)| names));
        }
        let best = scores.iter().copied().max();
        let mut scores = scores.into_iter();
        names.retain(|_| scores.next() == best);
    }
    let name = request.choose_layer("sheet", &names)?;
    let mut rows = read_sheet(&mut workbook, name, usize::MAX, limit)?;
    let merged = workbook.merge_cells_by_sheet_name(name)?;
    fill_merged(&mut rows, &merged, limit)?;
    rows.drop_margin();
    Ok(Contents::new(header::take(&mut rows, "row", request)?, rows, "row"))
}

/// Reads cell by cell: a dense range would be huge for one stray cell in a far corner.
fn read_sheet(workbook: &mut Workbook, name: &str, most: usize, limit: &Limit) -> Result<Rows> {
    let mut reader = workbook.worksheet_cells_reader(name)?;
    let percent_styles: Vec<bool> = reader.styles().iter().map(shows_percent).collect();
    let (mut rows, mut width, mut line) = (Rows::default(), 0, 0);
    while let Some((cell, style)) = reader.next_cell_with_style_id()?.filter(|_| rows.len() < most)
    {
        let (row, column) = cell.get_position();
        if u64::from(row) + 1 != line {
            rows.end_row_unless_blank(line);
            (line, width) = (u64::from(row) + 1, 0);
        }
        if *cell.get_value() != DataRef::Empty {
            ensure!(
                column < MAX_COLUMNS as u32,
                "row {line} is over the limit of {MAX_COLUMNS} columns"
            );
            ensure!(column >= width, "the cells of row {line} are out of order; save it again");
            (width..column).for_each(|_| rows.push(FileCell::Empty));
            match *cell.get_value() {
                DataRef::Float(real) if percent_styles.get(style) == Some(&true) => {
                    rows.push(FileCell::Percent(real))
                }
                ref value => push(&mut rows, value),
            }
            width = column + 1;
            limit.check(rows.bytes())?;
        }
    }
    rows.end_row_unless_blank(line);
    Ok(rows)
}

/// A sign in quotes or after a backslash is only decoration, and does not scale the number.
fn shows_percent(style: &Style) -> bool {
    let code = style.number_format.as_ref().map_or("", |format| &format.format_code);
    code.replace("\\%", "").split('"').step_by(2).any(|part| part.contains('%'))
}

/// A value that is merged over several rows holds for each, and a merged heading goes down to the
/// header. Across columns nothing is copied, as that would make a note a coordinate.
fn fill_merged(rows: &mut Rows, merged: &[Dimensions], limit: &Limit) -> Result<()> {
    for range in merged {
        let [top, bottom] = [range.start.0, range.end.0].map(|row| u64::from(row) + 1);
        rows.fill_down(top..=bottom, range.start.1 as usize);
        limit.check(rows.bytes())?;
    }
    Ok(())
}

fn push(rows: &mut Rows, value: &DataRef) {
    match *value {
        DataRef::Empty => rows.push(FileCell::Empty),
        DataRef::Int(number) => rows.push(FileCell::Integer(number)),
        DataRef::Float(real) if real as i64 as f64 == real => {
            rows.push(FileCell::Integer(real as i64))
        }
        DataRef::Float(real) => rows.push(FileCell::Real(real)),
        DataRef::Bool(truth) => rows.push(FileCell::Integer(truth.into())),
        DataRef::SharedString(text) => rows.push(FileCell::Raw(text)),
        DataRef::String(ref text) => rows.push(FileCell::Raw(text)),
        DataRef::DateTimeIso(ref text) | DataRef::DurationIso(ref text) => {
            rows.push(FileCell::Text(text))
        }
        DataRef::DateTime(ref moment) => rows.push(FileCell::Text(&iso_8601(moment))),
        DataRef::Error(ref error) => rows.push(FileCell::Text(&error.to_string())),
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
