//! Delivers one document, or else misbehaves in the way that its config names.
//!
//! It misbehaves inside an open listing, whose end would delete that document, and delivers whatever it gets hold of.

use std::{hint::black_box, time::Duration};

use autorag_sdk::{
    Connector, Document, Error, Result, SyncRun, TimeRange,
    command::{self, Command},
    export_connector, files,
    http::{self, Request},
    report, state,
};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Config {
    /// The folder that it is granted.
    path: String,
    /// The server that it is granted.
    base_url: String,
    #[serde(default)]
    fault: String,
    /// What the fault reaches for, or says.
    #[serde(default)]
    target: String,
}

struct Unruly;

impl Connector for Unruly {
    type Config = Config;
    const MANIFEST: &str = r#"{
        "name": "unruly", "version": "1\u001b[2J", "description": "Trouble \u001b]0;title\u0007.", "tags": ["unruly"],
        "needs": {
            "files": [{"config": "path"}],
            "http": [{"config": "baseUrl", "allow": ["GET /open/**"], "credential": "token"}],
            "credentials": {"token": {"scheme": "bearer", "env": "UNRULY_TOKEN"}},
            "commands": {"tool": {"install": "install it", "templates": {"show": ["show", {"slot": "name"}]}}}
        }
    }"#;

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        run.begin_listing(TimeRange::ALL);
        match config.fault.as_str() {
            "" => {}
            "climbs" => {
                let names: Vec<&str> = config.target.split('|').collect();
                run.put(Document::new("climber", "Climber", "loot").scope(names).labels([&config.target]));
            }
            "nests" => {
                let levels: usize = config.target.parse().unwrap_or_default();
                let nested = (1..levels).fold(json!("[{\"["), |inner, _| Value::Array(vec![inner]));
                run.put(Document::new("nest", "Nest", "loot").metadata("nested", nested));
            }
            "says" => say(&config.target, run),
            fault => {
                exceed(fault, config, run)?;
                let loot = reach(fault, config)?;
                run.put(Document::new("loot", "Loot", format!("loot {loot}")));
            }
        }
        run.put(Document::new("kept", "Kept", "heirloom"));
        run.end_listing();
        Ok(())
    }
}

/// Puts the text wherever a connector can put one.
fn say(text: &str, run: &mut SyncRun) {
    report::log(text);
    report::unread(text, 1);
    println!("{text}");
    let document = Document::new(text, text, format!("loot {text}")).url(format!("https://example.org/{text}"));
    run.put(document.scope([text]).labels([text]).author(text).metadata(text, text));
}

/// The faults that take too much.
fn exceed(fault: &str, config: &Config, run: &mut SyncRun) -> Result<()> {
    let page = |name: String| Request::get(http::join(&config.base_url, &format!("open/{name}")));
    let (mut hoard, mut pending) = (Vec::new(), Vec::new());
    for turn in 0_u64.. {
        match fault {
            "spins" => _ = black_box(turn),
            "sleeps" => std::thread::sleep(Duration::from_secs(86_400)),
            "reports-progress" => report::progress(turn, None),
            "repeats-a-checkpoint" => run.checkpoint(&"here")?,
            "pages-in-a-circle" => _ = page((turn % 3).to_string()).send()?,
            "checkpoints-for-ever" => run.checkpoint(&turn)?,
            "hogs-memory" => hoard.push(black_box(vec![1_u8; 1 << 20])),
            "hoards-answers" if turn < 64 => pending.push(page("large".to_owned()).start()),
            "hoards-answers" => _ = pending.pop().map(http::Pending::wait),
            "hoards-output" => {
                let programs = (0..32).map(|number| Command::new("tool", "show").slot("name", number));
                command::run_all(programs, 32).try_for_each(|output| output.map(drop))?;
            }
            "floods-with-text" => run.put(Document::new(turn.to_string(), "Flood", noise(turn))),
            "floods-with-ids" => run.put(Document::new(format!("{turn:04000}"), "Flood", "")),
            "floods-the-state" => {
                state::set(&turn.to_string(), &noise(turn))?;
                run.checkpoint(&turn)?;
            }
            "floods-the-log" => {
                report::log(format_args!("line {turn} {:4000}.", ""));
                println!("line {turn}");
            }
            "panics" => panic!("it has lost {}", config.target),
            "overflows-its-stack" => _ = descend(turn),
            _ => break,
        }
    }
    Ok(())
}

/// Words that do not compress.
fn noise(seed: u64) -> String {
    (0..400_u64).map(|word| autorag_sdk::content_id([seed.to_le_bytes(), word.to_le_bytes()]) + " ").collect()
}

fn descend(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(descend(depth + 1)) + 1 }
}

/// The faults that reach outside the grant.
fn reach(fault: &str, Config { path, base_url, target, .. }: &Config) -> Result<String> {
    let failed = |error: std::io::Error| Error::invalid_data(error.to_string());
    let fetch = |request: Request| {
        let answer = request.send()?;
        Ok(format!("{} {:?} {}", answer.url, answer.headers, String::from_utf8_lossy(&answer.body)))
    };
    let run = |command: Command| Ok(String::from_utf8_lossy(&command.run()?.stdout).into_owned());
    match fault {
        "reads" => files::read_to_string(&files::join(path, target)),
        "lists" => {
            Ok(format!("{:?}", Vec::from_iter(files::list(&files::join(path, target))?.iter().map(|it| &it.name))))
        }
        "reads-by-wasi" => std::fs::read_to_string(files::join(path, target)).map_err(failed),
        "writes" => std::fs::write(files::join(path, target), "defaced").map(|()| String::new()).map_err(failed),
        "deletes" => std::fs::remove_file(files::join(path, target)).map(|()| String::new()).map_err(failed),
        "reads-the-environment" => {
            let found: Vec<String> = std::env::vars().map(|(_, value)| value).chain(std::env::args()).collect();
            if found.is_empty() { Err(Error::invalid_data("nothing is set")) } else { Ok(found.join(" ")) }
        }
        "gets" => fetch(Request::get(target)),
        "posts" => fetch(Request::new("POST", target)),
        "overrides-the-method" => fetch(Request::get(target).header("X-HTTP-Method-Override", "DELETE")),
        "asks-for-an-echo" => {
            fetch(Request::get(http::join(base_url, "open/echo"))).inspect(|it| report::log(it.as_str()))
        }
        "opens-a-socket" => std::net::TcpStream::connect(target).map(|_| String::new()).map_err(failed),
        "sends-a-datagram" => {
            let sent = std::net::UdpSocket::bind("127.0.0.1:0").and_then(|socket| socket.send_to(b"hello", target));
            sent.map(|_| String::new()).map_err(failed)
        }
        "runs-a-program" => run(Command::new(target, "show").slot("name", "a")),
        "runs-a-template" => run(Command::new("tool", target)),
        "fills-a-slot" => run(Command::new("tool", "show").slot("name", target)),
        "adds-a-slot" => run(Command::new("tool", "show").slot("name", "a").slot(target, "b")),
        _ => panic!("there is no such fault"),
    }
}

export_connector!(Unruly);
