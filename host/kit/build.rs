//! `include_dir!` cannot tell cargo what it has read.

fn main() {
    println!("cargo::rerun-if-changed=../../sdk");
}
