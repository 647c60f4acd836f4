//! Delimited text as people save it gives the clean file's result, or a message with the cause.

use crate::samples::{finds_east, gzipped};
use crate::shell::{Shell, column};

pub const CLEAN: &str = "\
id,name,lon,lat,p,code
007,Café Müller,13.405,52.52,0.85,0043
1861678548643203686,\"Main St, North\",13.41,52.523,0.4,1200
9,Straße,13.39,52.51,0.125,1.10
";
const QUERY: &str = "query sites.csv --at 13.4,52.52 -k 9";

fn answer(content: impl AsRef<[u8]>, flags: &str) -> String {
    Shell::with("sites.csv", content).ok(&format!("{QUERY} {flags}"))
}

fn separated(by: &str) -> String {
    CLEAN.replace(',', by).replace(&format!("St{by}"), "St,")
}

fn utf_16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn other_columns_stay_as_typed() {
    let out = answer(CLEAN, "");
    assert_eq!(column(&out, "id"), ["007", "1861678548643203686", "9"]);
    assert_eq!(column(&out, "code"), ["0043", "1200", "1.10"]);
    assert_eq!(column(&out, "name"), ["Café Müller", "Main St, North", "Straße"]);
}

#[test]
fn every_way_of_saving_gives_the_clean_result() {
    let marked = format!("\u{feff}{CLEAN}");
    let saved: [(&str, Vec<u8>); _] = [
        ("tabs", separated("\t").into()),
        ("bars", separated("|").into()),
        ("spaces after commas", separated(", ").into()),
        ("decimal commas", separated(";").replace('.', ",").replace("1,10", "1.10").into()),
        ("a separator line", format!("sep=;\n{}", separated(";")).into()),
        ("a byte-order mark", marked.clone().into()),
        ("UTF-16LE", utf_16(&marked, u16::to_le_bytes)),
        ("UTF-16BE", utf_16(&marked, u16::to_be_bytes)),
        ("Windows-1252", encoding_rs::WINDOWS_1252.encode(CLEAN).0.into()),
        ("CRLF", CLEAN.replace('\n', "\r\n").into()),
        ("CR", CLEAN.replace('\n', "\r").into()),
        ("no last line end", CLEAN.trim_end().into()),
        ("titles", format!("Stations, spring\n\nExported by:,me\n,,Place,,,\n{CLEAN}").into()),
        (
            "commas in titles",
            format!("{}{}", "Note: a, b, c, d\n".repeat(9), separated(";")).into(),
        ),
        ("empty rows", CLEAN.replace('\n', "\n\n,,,,,\n  \n").into()),
        ("an empty last column", CLEAN.replace('\n', ",\n").into()),
        ("spaces in the header", CLEAN.replace(",lon,lat,", ", lon ,\u{a0}lat,").into()),
        ("percent signs", CLEAN.replace("0.85", "85%").replace("0.125", "12.5 %").into()),
        ("exponents", CLEAN.replace("0.85", "8.5E-1").into()),
        ("VCF notes", format!("{}{CLEAN}", "##contig=<ID=a,length=9>\n".repeat(500)).into()),
        ("gzip", gzipped(CLEAN.as_bytes())),
    ];
    let clean = answer(CLEAN, "");
    for (way, bytes) in saved {
        let ran = Shell::with("sites.csv", &bytes).run(QUERY);
        assert_eq!(ran.out, clean, "{way}: {}", ran.err);
        let piped = Shell::new().pipe(&bytes, &QUERY.replace("sites.csv", "-"));
        assert_eq!(piped.out, clean, "{way}, piped: {}", piped.err);
    }
}

#[test]
fn coordinates_are_found_in_any_order_and_letter_case() {
    let out = answer("LATITUDE,Prob,Lng\n52.52,0.85,13.405\n", "");
    assert_eq!(column(&out, "distance"), column(&answer(CLEAN, ""), "distance")[..1]);
}

#[test]
fn an_accent_far_down_a_windows_file_is_read() {
    for name in ["Café Müller", "Tromsø", "Naïve", "£ 5"] {
        let text =
            format!("name,lon,lat,p\n{}{name},13.4,52.52,1\n", "far,0,0,0.5\n".repeat(20_000));
        let shell = Shell::with("sites.csv", encoding_rs::WINDOWS_1252.encode(&text).0);
        assert_eq!(column(&shell.ends(0, QUERY, &["windows-1252"]), "name"), [name]);
    }
}

#[test]
fn an_encoding_that_cannot_be_detected_can_be_named() {
    let bytes = utf_16("lon,lat,p\n1,2,0.5\n", u16::to_le_bytes);
    Shell::with("sites.csv", &bytes).ends(1, QUERY, &["--encoding"]);
    assert_eq!(column(&answer(bytes, "--encoding utf-16le"), "p"), ["0.5"]);
}

#[test]
fn bare_percentages_need_the_flag() {
    let percent = CLEAN.replace("0.85", "85").replace("0.4", "40%").replace("0.125", "12.5");
    Shell::with("sites.csv", &percent).ends(1, QUERY, &["line 2, column p", "\"85\"", "--percent"]);
    assert_eq!(answer(&percent, "--percent"), answer(CLEAN, ""));
    let out = answer("lon,lat,down\n1,2,25\n", "--percent --p `100 - down`");
    assert_eq!(column(&out, "likeliness"), ["0.75"]);
}

#[test]
fn a_comma_that_may_separate_thousands_is_not_guessed() {
    let shell = Shell::with("a.csv", "x;p\n1,234;1\n");
    shell.ends(1, "query a.csv --at 0", &["line 2, column x", "1,234", "--decimal-comma"]);
    assert_eq!(column(&shell.ok("query a.csv --at 0 --decimal-comma"), "distance"), ["1.234"]);
    shell.write("b.csv", "x;p\n1,234;0,5\n");
    assert_eq!(column(&shell.ok("query b.csv --at 0"), "distance"), ["1.234"]);
    shell.write("c.csv", "x;p\n1.234;0,5\n");
    shell.ends(1, "query c.csv --at 0", &["1.234", "ambiguous"]);
}

#[test]
fn expressions_see_numbers_however_they_are_spelled() {
    let shell = Shell::with("a.csv", "x;down;price\n1;0,25;10,50\n2;15%;9,00\n3;0,5;1,50\n");
    let out = shell.ok("query a.csv --at 0 -k 3 --p `1 - down` --where `price > 2`");
    assert_eq!(column(&out, "likeliness"), ["0.75", "0.2125"]);
    shell.write("b.csv", "x,down\n1,0.25\n2,n/a\n3,0.5\n");
    shell.ends(0, "query b.csv --at 0 --p `1 - down`", &["skipped 1 row"]);
}

#[test]
fn a_bad_row_is_named_by_its_line_whatever_ends_the_lines() {
    let text = "Title\n\nname,x,p\n\"two\nlines\",1,0.5\n\n\"also\ntwo\",abc,0.5\n";
    for end in ["\n", "\r\n"] {
        let shell = Shell::with("a.csv", text.replace('\n', end));
        shell.ends(1, "query a.csv --at 0", &["a.csv: line 7, column x", "\"abc\""]);
    }
}

#[test]
fn lines_are_counted_through_a_long_file() {
    let rows: String = (0..40_000)
        .map(|row| if row % 997 == 0 { format!("\"é\",{row},1\n") } else { format!("é,{row},1\n") })
        .collect();
    for end in ["\n", "\r\n", "\r"] {
        let shell =
            Shell::with("a.csv", format!("name,x,p\n{rows}\nlast,abc,1").replace('\n', end));
        shell.ends(1, "query a.csv --at 0", &["line 40003, column x"]);
    }
}

#[test]
fn rows_that_would_be_misread_are_refused() {
    for (text, phrase) in [
        ("name,x,p\na,1,0.5\nMain St, 2,1,0.5\n", "line 3: the header has 3 fields"),
        ("q,x,p\n1,0.5,0.5\n2,0.5,0.5\n0.5,0.5\n", "line 4: the header has 3 fields"),
        ("x,p,name\n1,0.5,\"open\nand on\n", "line 2: a quote is never closed"),
        ("x,p,X\n1,0.5,2\n", "two columns are named"),
        ("name,x,p\na,1,0.1\nb,2,0.2\nTotal,3,0.3\n", "line 4 is a row of totals"),
        ("1,0.5\n2,0.5\n", "--columns"),
        ("1,0.5\nx,p\n2,0.5\n", "line 1 is data, but stands above the header"),
        ("", "empty"),
    ] {
        Shell::with("a.csv", text).ends(1, "query a.csv --at 0", &[phrase]);
    }
}

#[test]
fn unnamed_and_repeated_columns_are_kept() {
    let out = Shell::with("a.csv", ",x,p,note,note\n0,1,0.5,a,b\n").ok("query a.csv --at 0");
    assert_eq!(
        out,
        "rank,id,likeliness,distance,column_1,x,p,note,note_5\n1,1,0.5,1.0,0,1,0.5,a,b\n"
    );
}

#[test]
fn skipped_rows_are_counted() {
    let shell = Shell::with("a.csv", "x,p\n1,\n,0.5\n3,0.5\n");
    assert_eq!(column(&shell.ends(0, "query a.csv --at 0", &["skipped 2 rows"]), "x"), ["3"]);
}

#[test]
fn oversized_rows_are_refused() {
    let long = format!("x,p,name\n1,0.5,{}\n", "a".repeat(2 << 20));
    Shell::with("a.csv", long).ends(1, "query a.csv --at 0", &["line 2", "limit of 1 MiB"]);
    let wide = format!("x,p{}\n", ",a".repeat(3000));
    Shell::with("a.csv", wide).ends(1, "query a.csv --at 0", &["limit of 2000 columns"]);
}

#[test]
fn no_row_vanishes_into_a_stray_quote() {
    let names = |text: &str| {
        column(&Shell::with("a.csv", text).ok("sql a.csv `SELECT name FROM a`"), "name")
    };
    let text = "name,x,p\n\"Old mill,1,0.9\neast,2,0.9\npipe 6\",3,0.9\n\"Last,4,0.9\n\"b\",5,0.9\n\"a, b\",6,1\n";
    let expected = ["\"Old mill", "east", "pipe 6\"", "\"Last", "b", "a, b"];
    assert_eq!(names(text), expected);
    assert_eq!(names("x\tp\tname\n1\t1\t\"a\n2\t1\tb\n"), ["\"a", "b"]);
    assert_eq!(
        names("x,p,name\n1,1,\"Open:\nMon, 9, 17\"\n2,1,\" \"\"5 inch\"\n"),
        ["Open:\nMon, 9, 17", "\"5 inch"]
    );
}

#[test]
fn the_delimiter_is_the_one_under_which_the_header_names_the_coordinates() {
    let blanks: String = (0..60).map(|column| format!("\tc{column}")).collect();
    let wide = format!("lon\tlat\tname{blanks}\n10.01\t60\teast, by the mill{}\n", "\t".repeat(60));
    for text in [
        &wide,
        "a, b;lon;lat\neast, c;10,01;60\n",
        "name  lon   lat\n\"far east\"  10.01 60 \n",
        "# lon lat name\n10.01 60 east\n",
    ] {
        finds_east(&Shell::with("a.txt", text), "a.txt", &[]);
    }
}

#[test]
fn each_file_has_its_own_reading_flags() {
    let shell = Shell::with("s.tsv", b"id\tlon\tlat\tp\n\xe9\t10.01\t60\t0.9\n");
    let query = "query s.tsv --delimiter tab --encoding windows-1252 --points h.csv";
    shell.write("h.csv", "home,lon,lat\nCafé,10,60\n");
    let out = shell.ok(query);
    assert_eq!([column(&out, "home"), column(&out, "id")], [["Café"], ["é"]]);
    shell.write("h.csv", b"Caf\x8e/10/60\n");
    let flags = "--points-delimiter / --points-encoding macintosh --points-columns home,lon,lat";
    assert_eq!(shell.ok(&format!("{query} {flags}")), out);
}

#[test]
fn a_file_without_a_header_needs_its_columns_named() {
    let shell = Shell::with(
        "a.bed",
        "track name=marks\nchr1\t100\t101\tm1\t0.9\nchr1\t500\t501\tm2\t0.9\n",
    );
    for flags in ["--x 2 --p 4", "--x 100 --p 0.9"] {
        shell.ends(1, &format!("query a.bed {flags} --at 110"), &["line 2 is data", "--columns"]);
    }
    let out = shell.ok("query a.bed --columns chr,start,end,id,p --x start --at 110");
    assert_eq!([column(&out, "id"), column(&out, "distance")], [["m1"], ["10.0"]]);
}

#[test]
fn vcf_is_read_whatever_its_ids() {
    let vcf = |id| {
        format!(
            "{}#CHROM\tPOS\tID\nc1\t100\t{id}\nc1\t300\t.\nc1\t400\t.\n",
            "##contig=<ID=c1>\n".repeat(120)
        )
    };
    let query = "query a.vcf --x POS --p 0.8 --partition CHROM --in c1 --at 120";
    assert_eq!(column(&Shell::with("a.vcf", vcf(".")).ok(query), "POS"), ["100"]);
    let shell = Shell::with("a.vcf", vcf("rs1"));
    shell.ends(1, query, &["line 124", "--id rowid"]);
    assert_eq!(column(&shell.ok(&format!("{query} --id rowid")), "POS"), ["100"]);
}

#[test]
fn short_rows_and_the_row_names_of_r_are_read_with_a_note() {
    for (text, note) in [
        ("name,lon,lat,note\neast,10.01,60\nnorth,10,60.007,hi\n", "1 short row"),
        ("\"lon\"\t\"lat\"\n\"east\"\t10.01\t60\n\"north\"\t10\t60.007\n", "row name"),
        ("\"lon\" \"lat\"\n\"east\" 10.01 60\n", "row name"),
    ] {
        finds_east(&Shell::with("a.txt", text), "a.txt", &[note]);
    }
}

#[test]
fn points_after_many_blank_rows_are_answered() {
    let (point, blank) = ("1\n".repeat(2000), format!("{}\n", " ".repeat(1 << 19)));
    let shell = Shell::with("h.csv", format!("x\n{point}{}{point}", blank.repeat(20)));
    shell.write("s.csv", "x,p\n0,1\n");
    assert_eq!(column(&shell.ok("query s.csv --points h.csv"), "rank").len(), 4000);
}
