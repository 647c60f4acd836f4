//! Excel workbooks.

use crate::samples::{CSV, QUERY, clean, zipped};
use crate::shell::{Shell, column};

const NAMESPACE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
/// Style 1 is a percentage, and style 2 only has the sign after its number.
const STYLES: &str = r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode="0&quot;%&quot;"/></numFmts>
    <cellXfs><xf numFmtId="0"/><xf numFmtId="9"/><xf numFmtId="164"/></cellXfs></styleSheet>"#;

/// A sheet that starts in column B. Cells that print back as typed are numbers, `0.6@1` has style 1,
/// and `$0` is the first shared string.
fn sheet(text: &str) -> String {
    let mut cells = String::new();
    for (line, row) in text.lines().zip(1..) {
        cells += &format!(r#"<row r="{row}">"#);
        for (cell, letter) in line.split(',').zip('B'..).filter(|(cell, _)| !cell.is_empty()) {
            let (cell, style) = cell.split_once('@').unwrap_or((cell, "0"));
            let content = match cell.parse::<f64>().is_ok_and(|number| number.to_string() == cell) {
                true => format!("><v>{cell}</v>"),
                false if cell == "$0" => r#" t="s"><v>0</v>"#.into(),
                false => format!(r#" t="inlineStr"><is><t>{cell}</t></is>"#),
            };
            cells += &format!(r#"<c r="{letter}{row}" s="{style}"{content}</c>"#);
        }
        cells += "</row>";
    }
    format!("<sheetData>{cells}</sheetData>")
}

fn workbook(sheets: &[(&str, String)]) -> Vec<u8> {
    let link = |id: &str, kind: &str, to: &str| {
        format!(r#"<Relationship Id="{id}" Type="{NAMESPACE}/{kind}" Target="{to}"/>"#)
    };
    let (mut members, mut list, mut links) = (Vec::new(), String::new(), String::new());
    for (name, xml) in sheets {
        members
            .push((format!("xl/worksheets/{name}.xml"), format!("<worksheet>{xml}</worksheet>")));
        list += &format!(r#"<sheet name="{name}" r:id="{name}"/>"#);
        links += &link(name, "worksheet", &format!("worksheets/{name}.xml"));
    }
    let parts = [
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns:r="{NAMESPACE}"><sheets>{list}</sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>")),
        (
            "_rels/.rels",
            format!(
                "<Relationships>{}</Relationships>",
                link("w", "officeDocument", "xl/workbook.xml")
            ),
        ),
        ("xl/styles.xml", STYLES.into()),
        ("xl/sharedStrings.xml", format!("<sst><si><t>{}</t></si></sst>", "a".repeat(32_000))),
    ];
    zipped(members.into_iter().chain(parts.map(|(name, xml)| (name.into(), xml))))
}

fn shell(xml: String) -> Shell {
    Shell::with("a.xlsx", workbook(&[("Sites", xml)]))
}

#[test]
fn a_workbook_gives_the_sheet_that_has_sites() {
    let bytes =
        workbook(&[("Notes", sheet("Read me")), ("Sites", sheet(&format!("Stations\n\n{CSV}")))]);
    assert_eq!(Shell::with("a.xlsx", &bytes).ok(&format!("query a.xlsx {QUERY}")), clean());
    assert_eq!(Shell::new().pipe(&bytes, &format!("query - {QUERY}")).out, clean());
}

#[test]
fn among_several_sheets_of_sites_one_must_be_named() {
    let shell = Shell::with(
        "a.xlsx",
        workbook(&[("May", sheet(&CSV.replace("0.4", "oops"))), ("June", sheet(CSV))]),
    );
    shell.ends(1, &format!("query a.xlsx {QUERY}"), &["--layer", "May, June"]);
    shell.ends(1, &format!("query a.xlsx {QUERY} --sheet Jume"), &["did you mean", "June"]);
    shell.ends(1, &format!("query a.xlsx {QUERY} --sheet may"), &["row 3, column p", "oops"]);
    assert_eq!(shell.ok(&format!("query a.xlsx {QUERY} --sheet June")), clean());
}

#[test]
fn a_percent_cell_is_divided_once() {
    let shell = shell(sheet("x,p,decorated\n1,0.6@1,60@2\n2,0.9@1,90@2"));
    for flags in
        ["", "--percent", "--p p/100", "--percent --p `min(p, 100)`", "--percent --p decorated"]
    {
        let out = shell.ok(&format!("query a.xlsx --at 0 {flags}"));
        assert_eq!([column(&out, "id"), column(&out, "likeliness")], [["1"], ["0.6"]], "{flags}");
    }
}

#[test]
fn a_merged_cell_holds_for_each_of_its_rows() {
    let merged = r#"<mergeCells><mergeCell ref="B1:E1"/><mergeCell ref="C3:C4"/><mergeCell ref="E3:E5"/></mergeCells>"#;
    let shell = shell(sheet("Title\nid,kind,x,p\n1,open,5,0.9\n2,,1\n3,,0.5") + merged);
    let out = shell.ok("query a.xlsx --at 0 -k 9 --where `kind = 'open'`");
    assert_eq!([column(&out, "id"), column(&out, "p")], [["2", "1"], ["0.9", "0.9"]]);
}

#[test]
fn a_header_may_be_merged_over_two_rows() {
    let merged = r#"<mergeCells><mergeCell ref="B1:B2"/><mergeCell ref="C1:C2"/></mergeCells>"#;
    let shell = shell(sheet("x,p,Plugs\n,,fast,slow\n1,0.5,2,3") + merged);
    assert_eq!(column(&shell.ok("query a.xlsx --at 0"), "slow"), ["3"]);
}

#[test]
fn a_small_workbook_that_expands_hugely_is_refused() {
    let repeated = sheet(&format!("x,p,name\n{}", "1,0.5,$0\n".repeat(10_000)));
    // BXX is column 2,000.
    let far = (1..10_000).map(|row| {
        format!(r#"<row r="{row}"><c r="A{row}"><v>1</v></c><c r="BXX{row}"><v>1</v></c></row>"#)
    });
    for xml in [repeated, format!("<sheetData>{}</sheetData>", far.collect::<String>())] {
        shell(xml).ends(1, "query a.xlsx --at 0", &["limit of 64 times its size"]);
    }
}
