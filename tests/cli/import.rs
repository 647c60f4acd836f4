//! An import loses nothing.

use crate::shell::{LINE, Shell, column};

fn imported() -> Shell {
    let shell = Shell::with("line.csv", LINE);
    assert_eq!(shell.ok("import a.db line.csv"), "line: 3 sites\n");
    shell
}

fn ranking(shell: &Shell, flags: &str) -> Vec<String> {
    column(&shell.ok(&format!("query a.db --at 0 -k 9 {flags}")), "id")
}

#[test]
fn columns_get_the_types_that_keep_their_values() {
    let shell = Shell::with(
        "My sites.csv",
        "id,x,p,n,r,mixed,zip,\"a \"\"b\"\"\"\n1,1.5,1,3,2.5,300,007,\n2,2,0.5,,3.0,300.0,10,x\n",
    );
    shell.ok("import a.db `My sites.csv`");
    let sql = r#"SELECT group_concat(concat_ws(' ', quote(x), quote(p), quote(n), quote(r), quote(mixed), quote(zip), quote("a ""b""")), '; ') FROM "My sites""#;
    let rows: String = shell.database("a.db").query_row(sql, [], |row| row.get(0)).unwrap();
    assert_eq!(rows, "1.5 1.0 3 2.5 300 '007' NULL; 2.0 0.5 NULL 3.0 300.0 '10' 'x'");
}

#[test]
fn an_existing_table_needs_append_or_replace() {
    let shell = imported();
    shell.write("more.csv", "P;ID;X\n0,9;D;0,5\n");
    shell.ends(1, "import a.db more.csv --table LINE", &["--append", "--replace"]);
    assert_eq!(shell.ok("import a.db more.csv --table line --append"), "line: 4 sites\n");
    assert_eq!(ranking(&shell, ""), ["D", "A", "B", "C"]);
    assert_eq!(shell.ok("import a.db more.csv --table line --replace"), "line: 1 site\n");
    assert_eq!(ranking(&shell, ""), ["D"]);
    shell.ends(2, "import a.db more.csv --append --replace", &["--replace"]);
}

#[test]
fn later_imports_keep_the_options_of_every_dataset_on_the_table() {
    let shell = Shell::with("s.csv", "id,km,up\nA,1,40%\nB,2,50%\n");
    shell.ok("import a.db s.csv --x km --p up");
    shell.ok("create a.db s --name sure --x km --p 1");
    shell.write("s.csv", "Today\nid;km;up\nA;2,5;40%\nB;2;10%\n");
    assert_eq!(shell.ok("import a.db s.csv --replace"), "s: 2 sites\nsure: 2 sites\n");
    assert_eq!(ranking(&shell, "--name s"), ["A", "B"]);
    assert_eq!(ranking(&shell, "--name sure"), ["B"]);
    shell.ok("check a.db");
    shell.ok("import a.db s.csv --replace --x km --p 0.5");
    assert_eq!(ranking(&shell, "--name s"), ["B", "A"]);
}

#[test]
fn a_bad_row_is_named_and_leaves_the_database_as_it_was() {
    let shell = imported();
    let before = shell.read("a.db");
    for (rows, phrases) in [
        ("D,4,0.5\nE,5,high\n", ["line 3", "p", "high"]),
        ("D,4,0.5\nE,1e200,0.5\n", ["line 3", "x", "1e200"]),
        ("D,4,0.5\nE,5,-0.1\n", ["line 3", "p", "-0.1"]),
        ("D,4,0.5\nE,5,85\n", ["line 3", "85", "--percent"]),
        ("D,4,0.5\nD,5,0.5\n", ["line 3", "id", "\"D\""]),
        ("D,4,0.5\n,5,0.5\n", ["line 3", "id", "\"\""]),
    ] {
        shell.write("bad.csv", format!("id,x,p\n{rows}"));
        for flags in ["", "--table line --append", "--table line --replace"] {
            shell.ends(1, &format!("import a.db bad.csv {flags}"), &phrases);
            assert!(shell.read("a.db") == before, "{rows} {flags}");
        }
        shell.ends(1, "import new.db bad.csv", &phrases);
        assert!(!shell.path("new.db").exists());
    }
    assert_eq!(ranking(&shell, ""), ["A", "B", "C"]);
}

#[test]
fn appending_refuses_what_the_table_cannot_hold() {
    let shell = Shell::with("s.csv", "x,p,zip\n1,0.5,10115\n");
    shell.ok("import a.db s.csv");
    shell.write("s.csv", "x,p,zip\n2,0.5,01067\n");
    shell.ends(1, "import a.db s.csv --append", &["line 2, column zip", "01067"]);
    shell.write("s.csv", "x,p,zipp\n2,0.5,1\n");
    shell.ends(1, "import a.db s.csv --append", &["zipp", "did you mean"]);
}

#[test]
fn rows_that_where_leaves_out_are_kept_and_not_judged() {
    let shell = Shell::with("s.csv", "id,x,p,state\n1,1,0.5,open\n1,tbd,0.5,planned\n");
    assert_eq!(shell.ok("import a.db s.csv --where `state = 'open'`"), "s: 1 site\n");
    assert_eq!(shell.ok("sql a.db `SELECT x FROM s`"), "x\n1.0\ntbd\n");
    assert_eq!(column(&shell.ok("query a.db --at 0"), "state"), ["open"]);
}

#[test]
fn swapped_arguments_harm_neither_file() {
    let shell = imported();
    shell.ends(1, "import line.csv a.db", &["line.csv", "not a database"]);
    assert_eq!(shell.read("line.csv"), LINE.as_bytes());
}

#[test]
fn replacing_a_table_spares_the_rows_that_refer_to_it() {
    let shell = Shell::with("s.csv", "id,x,p\n1,1,0.5\n");
    shell.ok("import a.db s.csv");
    shell.ok("sql a.db `CREATE TABLE trips(s REFERENCES s ON DELETE CASCADE); INSERT INTO trips VALUES (1)`");
    shell.ok("import a.db s.csv --replace");
    assert_eq!(shell.ok("sql a.db `SELECT s FROM trips`"), "s\n1\n");
}

#[test]
fn any_stem_names_a_table() {
    for stem in ["sites.v2", "main.sites", "temp.sites", "a'b", "café au lait", "select"] {
        let shell = Shell::with(&format!("{stem}.csv"), LINE);
        assert_eq!(shell.ok(&format!("import a.db `{stem}.csv`")), format!("{stem}: 3 sites\n"));
        shell.ok(&format!("import a.db `{stem}.csv` --replace"));
        assert_eq!(ranking(&shell, ""), ["A", "B", "C"]);
        assert_eq!(column(&shell.ok(&format!("query `{stem}.csv` --at 0")), "id"), ["A"]);
    }
}

#[test]
fn a_file_without_probabilities_becomes_a_plain_table() {
    let shell = Shell::with("homes.csv", "Homes\nhome;lon;lat\na;10,5;60\nb;NA;NA\n");
    assert_eq!(
        shell.ok("import a.db homes.csv"),
        "homes: 2 rows, with no probabilities to index\n"
    );
    shell.ok("import a.db homes.csv --append");
    assert_eq!(shell.ok("sql a.db `SELECT sum(lon) s, count(*) n FROM homes`"), "s,n\n21.0,4\n");
    shell.write("costs.csv", ",origin,site,cost\n0,a,b,1.5\n");
    shell.ok("import a.db costs.csv");
    assert_eq!(shell.ok("sql a.db `SELECT cost FROM costs`"), "cost\n1.5\n");
    shell.ends(1, "import a.db homes.csv --table sites --percent", &["--p"]);
}

#[test]
fn an_imported_table_keeps_its_system() {
    let layer = |code: u32, at: &str| {
        format!(
            r#"{{"type":"Point","coordinates":[{at}],"crs":{{"type":"name","properties":{{"name":"EPSG:{code}"}}}}}}"#
        )
    };
    let metres = |out: String| column(&out, "distance")[0].parse::<f64>().unwrap().round();
    let shell = Shell::with("east.json", layer(25832, "556334.0,6651841.2"));
    shell.write("home.json", layer(4326, "10,60"));
    shell.ok("import sites.db east.json --p 0.9");
    assert_eq!(metres(shell.ok("query sites.db --points home.json")), 558.0);
    assert_eq!(metres(shell.ok("query home.json --p 1 --points sites.db")), 556.0);
    shell.ok("import sites.db home.json --table east --append");
    assert_eq!(metres(shell.ok("query sites.db --points home.json")), 0.0);

    shell.write("grid.csv", "x,y,name\n556334,6651841,east\n");
    shell.ok("import grid.db grid.csv --crs 25832 --p 1");
    shell.write("far.csv", "name,lon,lat\nfar,0,0\n");
    shell.ok("import all.db far.csv --p 1");
    shell.ok("import all.db grid.db --table far --append");
    assert_eq!(metres(shell.ok("query all.db --at 10,60")), 556.0);

    for flags in ["", "--append", "--replace"] {
        shell.ok(&format!("import plain.db east.json {flags}"));
        assert_eq!(metres(shell.ok("query home.json --p 1 --points plain.db")), 556.0);
    }
    shell.write("more.csv", "x,y\n556334.0,6651841.2\n");
    shell.ok("import plain.db more.csv --table east --append");
    assert_eq!(column(&shell.ok("query home.json --p 1 --points plain.db"), "rank"), ["1", "1"]);
    shell.write("other.json", layer(25833, "1,2"));
    shell.ends(
        1,
        "import plain.db other.json --table east --append",
        &["EPSG:25832", "EPSG:25833"],
    );
}

#[test]
fn a_layer_may_have_its_own_column_named_point() {
    let shell = Shell::with("marks.csv", "point,wkt\nA,POINT(500000 6650000)\n");
    shell.ok("import a.db marks.csv --crs 32635");
    shell.ok("import a.db marks.csv --crs 32635 --append");
    let rows = shell.ok("sql a.db `SELECT point, length(point_) AS bytes FROM marks`");
    assert_eq!([column(&rows, "point"), column(&rows, "bytes")], [["A", "A"], ["21", "21"]]);
}
