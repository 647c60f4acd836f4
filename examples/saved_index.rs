//! An index without SQLite. `saved_index FILE` builds one and saves it, and `saved_index FILE X`
//! answers from the saved bytes.

use std::{env, fs};

use lnn::{Index, Query, Sites, Space};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = env::args().skip(1);
    let file = arguments.next().ok_or("usage: saved_index FILE [X]")?;
    if let Some(x) = arguments.next() {
        let index = Index::from_bytes(&fs::read(file)?)?;
        for site in index.search(&[x.parse()?], &Query::top(2))? {
            println!("{} {:.3}", site.id, site.likeliness);
        }
    } else {
        let mut sites = Sites::new(Space::Euclidean(1))?;
        sites.push("near", &[1.0], 0.25)?;
        sites.push("far", &[2.0], 0.5)?;
        fs::write(file, Index::new(sites)?.to_bytes())?;
    }
    Ok(())
}
