//! Reads the mbox that its argument names for a host that keeps nothing, and prints the number of messages.

use autorag_bench_native::MailExport;
use autorag_sdk::testing::Host;

fn main() {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let mut host = Host::<MailExport>::new(serde_json::json!({"paths": paths}));
    println!("{}", host.discard_documents().refresh().delivered);
}
