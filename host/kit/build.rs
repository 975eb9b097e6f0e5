//! `include_dir!` cannot tell cargo what it has read.

fn main() {
    for embedded in ["sdk", "wit"] {
        println!("cargo::rerun-if-changed=../../{embedded}");
    }
}
