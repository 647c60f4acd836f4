//! Missing values, booleans, ratios and percentages, in sites, points and expressions.

use crate::samples::finds_east;
use crate::shell::{Shell, column};

/// The winner's id and likeliness at 0.
fn winner(text: &str, flags: &str) -> [String; 2] {
    let out = Shell::with("a.csv", text).ends(0, &format!("query a.csv --at 0 {flags}"), &[]);
    ["id", "likeliness"].map(|name| column(&out, name).concat())
}

#[test]
fn each_spelling_of_a_missing_value_is_skipped_and_counted() {
    for missing in ["NA", "n/a", "#N/A", "NaN", "null", "None", "\\N", "."] {
        let text = format!(
            "\"\",\"name\",\"lon\",\"lat\"\n\"1\",\"lost\",{missing},{missing}\n\"2\",\"east\",10.01,60\n"
        );
        let shell = Shell::with("a.csv", text);
        finds_east(&shell, "a.csv", &["skipped 1 row"]);
        shell.write("s.csv", format!("lon,lat,p\n10,60,{missing}\n11,60,1\n"));
        let out =
            shell.ends(0, "query s.csv --points a.csv", &["s.csv: skipped 1", "a.csv: skipped 1"]);
        assert_eq!(column(&out, "id"), ["", "2"]);
    }
}

#[test]
fn na_is_null_among_numbers_and_stays_a_name_elsewhere() {
    let shell = Shell::with("a.csv", "id,x,p,country,kw\n1,1,0.5,NA,NA\nNA,2,0.5,ZA,7\n");
    let out =
        shell.ok("sql a.csv --where `country <> 'DE'` `SELECT id, country, typeof(kw) kw FROM a`");
    assert_eq!(out, "id,country,kw\n1,NA,null\nNA,ZA,integer\n");
}

#[test]
fn a_ratio_of_whole_numbers_is_not_truncated() {
    let text = "id,x,bikes,docks,uptime\nnear,1,19,20,95\nfar,5,20,20,80\n";
    for p in ["bikes/docks", "uptime/100"] {
        assert_eq!(winner(text, &format!("--p {p}")), ["near", "0.95"]);
    }
}

#[test]
fn a_percent_sign_divides_once() {
    let text = "id,x,up,down\nnear,1,95%,5 %\n";
    for flags in ["up", "up --percent", "up/100", "`1 - down`", "`100 - down` --percent"] {
        assert_eq!(winner(text, &format!("--p {flags}")), ["near", "0.95"], "{flags}");
    }
}

#[test]
fn a_comparison_passes_over_a_missing_value_and_refuses_other_text() {
    let text = "id,x,kw\nunknown,1,NA\nslow,2,7\nfast,3,150\n";
    let flags = "--p 0.8 --where `kw >= 50`";
    assert_eq!(winner(text, flags), ["fast", "0.8"]);
    let shell = Shell::with("a.csv", text.replace("NA", "22 kW"));
    for flags in [flags, "--p kw/200"] {
        shell.ends(1, &format!("query a.csv --at 0 {flags}"), &["a.csv: line 2", "22 kW"]);
    }
}

#[test]
fn true_and_false_are_booleans() {
    let text = "id,x,private,open\nlocked,1,true,FALSE\npublic,2,false,TRUE\n";
    for flags in
        ["--p 1 --where `not private`", "--p 1 --where open", "--p open", "--p `1 - private`"]
    {
        assert_eq!(winner(text, flags), ["public", "1.0"], "{flags}");
    }
}
