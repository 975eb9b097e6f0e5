//! The rclone backend, with the output and the error messages of rclone 1.73.

use autorag_sdk::{ErrorKind, command::Output};

use super::*;

const NOTICE: &str = "2026/03/02 10:00:00 NOTICE: Config file \"/h/rclone.conf\" not found - using defaults\n";

fn host(mut config: Value) -> Host<Drive> {
    (config["backend"], config["remote"]) = (json!("rclone"), json!("drive:"));
    Host::new(config)
}

/// Serves files by path and text. One whose text is `FAIL` cannot be read. With `complaint`, the listing fails at its end.
fn serve(host: &mut Host<Drive>, files: &[(&'static str, &'static str)], complaint: Option<&'static str>) {
    let files = files.to_vec();
    host.serve_commands(move |run| {
        let entry = |(path, text): &(&str, &str)| {
            let size = if path.starts_with("exported") { -1 } else { text.len() as i64 };
            json!({"Path": path, "Size": size, "MimeType": "application/octet-stream", "ModTime": "2026-03-02T19:00:00.5+09:00"})
        };
        let text = || files.iter().find(|(path, _)| *path == run.command.slots["path"]).unwrap().1;
        Ok(match run.command.template.as_str() {
            "probe" => Output::success("[]"),
            "features" => Output::success(r#"{"Features": {"SlowModTime": false}}"#),
            "list" => Output {
                stdout: files.iter().map(entry).collect::<Value>().to_string().into(),
                ..complaint.map_or(Output::success(""), |complaint| Output::failure(6, complaint))
            },
            _ if text() == "FAIL" => Output::failure(1, "Failed to cat: oauth notes.txt: broken"),
            _ => Output::success(text()),
        })
    });
}

#[test]
fn only_what_changed_is_fetched() {
    let mut host = host(json!({}));
    serve(&mut host, &[("--config=x.txt", "one"), ("a/; rm/b.md", "two"), ("c.txt", "three"), ("d.png", "")], None);
    let receipt = complete(host.refresh());
    assert_eq!(receipt.commands[3].arguments, ["cat", "drive:--config=x.txt", "--drive-export-formats", "txt,csv"]);
    assert_eq!((receipt.added, receipt.commands.len()), (4, 6), "the picture is not downloaded");
    let document = &host.documents()[1];
    assert_eq!((&*document.id, &*document.title, bytes(document)), ("a/; rm/b.md", "b.md", &b"two"[..]));
    assert_eq!(paths(&document.placement.scopes), ["files/a/; rm"]);
    assert_eq!(document.updated.unwrap().to_string(), "2026-03-02T10:00:00.5Z");
    assert_eq!(complete(host.refresh()).commands.len(), 3);

    serve(&mut host, &[("--config=x.txt", "one"), ("c.txt", "longer now")], None);
    let receipt = complete(host.refresh());
    assert_eq!((receipt.updated, receipt.deleted, receipt.commands.len()), (1, 2, 4));
}

#[test]
fn bad_large_and_doubled_files_are_counted_and_stop_nothing() {
    let mut host = host(json!({"maxBytesPerFile": 5}));
    let files = [("a.txt", "FAIL"), ("big.txt", "123456"), ("exported.txt", "123456"), ("z.txt", "1"), ("z.txt", "2")];
    serve(&mut host, &files, None);
    let receipt = host.refresh();
    assert_eq!((receipt.added, receipt.unread["max-bytes"], receipt.unread["duplicate-name"]), (1, 2, 1));
    assert_eq!((receipt.unread.values().sum::<u64>(), receipt.errors.len()), (4, 0));
    receipt.unread.keys().for_each(|reason| assert_explained(reason));
}

#[test]
fn a_listing_that_fails_halfway_adds_and_deletes_nothing() {
    let mut host = host(json!({}));
    serve(&mut host, &[("a.txt", "one"), ("closed/b.txt", "two")], None);
    complete(host.refresh());
    serve(&mut host, &[("a.txt", "one"), ("c.txt", "three")], Some("Failed to lsjson: open closed: permission denied"));
    let receipt = host.refresh();
    assert_eq!((receipt.added, receipt.deleted, receipt.errors[0].kind), (1, 0, ErrorKind::Permission));
}

#[test]
fn each_failure_has_its_kind_and_reason() {
    for (words, kind, reason) in [
        ("didn't find section in config file (\"drive\")", ErrorKind::NotConfigured, "unknown-remote"),
        ("error in ListJSON: directory not found", ErrorKind::NotFound, "unknown-remote"),
        ("oauth2: dial tcp 127.0.0.1:4013: connect: connection refused", ErrorKind::Unavailable, "remote-unreachable"),
        ("couldn't fetch token: invalid_grant", ErrorKind::Auth, "remote-login"),
        ("couldn't list files: 401 Unauthorized", ErrorKind::Auth, "remote-login"),
        ("googleapi: Error 403: Quota exceeded\nReason: rateLimitExceeded", ErrorKind::RateLimited, "rate-limit"),
        ("something new", ErrorKind::Other, "rclone-failed"),
    ] {
        let output = Output::failure(1, format!("{NOTICE}2026/03/02 10:00:00 NOTICE: Failed to lsjson: {words}\n"));
        let error = &host(json!({})).serve_commands(move |_| Ok(output.clone())).refresh().errors[0];
        assert_eq!((error.kind, error.reason.as_deref()), (kind, Some(reason)), "{words}");
        assert_explained(reason);
    }
    let receipt = host(json!({})).serve_commands(|_| Ok(Output::success("hello"))).refresh();
    assert_eq!(receipt.errors[0].reason.as_deref(), Some("not-rclone"));
}
