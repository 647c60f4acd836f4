//! The `lnn` command.

fn main() {}
